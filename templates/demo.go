package templates

import "github.com/kgen/kgen/specs"

// demo adds cmd/demo, which hands the service to one scenario of the engine's rig.
func (s *selection) demo(spec specs.Spec) {
	scenario := "send"
	switch {
	case spec.Consumes():
		scenario = "crash"
	case spec.HasOutbox():
		scenario = "relay"
	case spec.Batches():
		scenario = "batch"
	case spec.HasSpool():
		scenario = "spool"
	}
	s.assemble("project/demo", Source{Path: "cmd/demo/main.go", Owner: Kgen},
		always("main"),
		always("scenario/"+scenario),
		always("handler/"+string(handlerKindOf(spec))),
		either(spec.HandlesBatches(), "handler/batch", "handler/record"),
		either(spec.Routed(), "routes/routed", "routes/single"),
		either(spec.UsesPgx(), "api/pgx", "api/database-sql"),
	)
}

// DedupeMethod names the service.Method of the service's store.
func (d Data) DedupeMethod() string {
	switch {
	case !d.HasStore():
		return "NoStore"
	case d.Leased():
		return "ByLease"
	case d.Versioned():
		return "ByVersion"
	}
	return "ByID"
}
