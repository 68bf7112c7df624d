package templates

import (
	"slices"

	"github.com/kgen/kgen/specs"
)

const appDir = "internal/app/"

// starter adds internal/app, which the team owns from then on.
func (s *selection) starter(spec specs.Spec) {
	first := original // the starter of a service with one topic, or the deposit that a producer sends
	first.Input = spec.Inputs[0]
	for _, route := range routesOf(spec) {
		if route.Original {
			first = route
		} else {
			s.routeStarter(spec, route)
		}
	}
	file := func(name string, parts ...part) { s.appFile(name, first, parts...) }
	handles, isJSON := first.Original, first.Input.Codec == specs.CodecJSON

	file("app",
		always("app/head"),
		either(spec.Consumes(), "app/run_consumer", "app/run_producer"),
		part{"app/accept", spec.Produces() && spec.HasOutbox()},
		part{"app/transfer", spec.Batches()},
		part{"app/publish", spec.Produces()},
	)
	if handles || spec.Produces() {
		sent := spec.Inputs[0] // where Encode's events go, if the service writes its inputs
		file("event",
			always("event/head"),
			part{"event/deposit", isJSON || spec.Produces() || spec.Atomic()},
			part{"event/decode", handles},
			part{"event/id", first.HasID},
			part{"event/version", handles && spec.Versioned()},
			part{"event/encode", spec.Produces() || spec.Processes() && isJSON},
			either(spec.Produces() && len(sent.Events) > 0, "type/"+sent.TypeKind(), "type/none"),
			part{"event/parseline", spec.Produces()},
		)
	}
	if handles {
		file("handler", slices.Concat([]part{always("handler/head")}, handlerOf(spec, first))...)
		file("handler_test", handlerTestOf(spec, isJSON)...)
	}
	if spec.Produces() {
		file("publish_test", always("publish_test"))
	}
	if spec.HasSQL() {
		file("schema", always("schema"))
	}
	if spec.Partitioner == specs.PartitionCustom {
		file("partition", always("partition"))
		file("partition_test", always("partition_test"))
	}
}

// routeStarter adds the files of a route. They use nothing of the starter's other files
// but the App and its log, so that regen can add them to code that the team has rewritten.
func (s *selection) routeStarter(spec specs.Spec, route Route) {
	isJSON := route.Input.Codec == specs.CodecJSON
	s.appFile(route.File, route, slices.Concat(
		[]part{always("route/head")},
		handlerOf(spec, route),
		[]part{
			always("route/decode"),
			{"event/id", route.HasID},
			{"event/version", spec.Versioned()},
			{"event/deposit", isJSON || spec.Atomic()},
		},
	)...)
	s.appFile(route.File+"_test", route,
		always("route_test/head"),
		part{"route_test/strict", isJSON},
		part{"route_test/sql", handlesInSQL(spec)},
		part{"route_test/redis", spec.Atomic() && spec.HasRedis()},
	)
}

func (s *selection) appFile(name string, route Route, parts ...part) {
	parts = append(parts, always("names"), always("codec/"+string(route.Input.Codec)))
	s.assemble("project/app", Source{Path: appDir + name + ".go", Owner: Team, route: route}, parts...)
}

func handlerOf(spec specs.Spec, route Route) []part {
	common := []part{
		always("handler/common"),
		{"handler/topics", spec.Processes() && len(spec.Outputs) > 1},
		{"repeats/" + repeatsOf(spec), !spec.Atomic()},
	}
	if !spec.HandlesBatches() {
		return append(common,
			always("handler/"+string(handlerKindOf(spec))),
			part{"handler/credit", handlesInSQL(spec)},
			always("order/"+orderOf(spec, route)),
		)
	}
	return append(common,
		always("batch/common"),
		either(spec.Atomic(), "batch/atomic", "batch/plain"),
		part{"batch/check", route.Input.Codec == specs.CodecJSON},
		part{"batch/redis", spec.HasRedis()},
		part{"batch/postgres", spec.Dedupe == specs.Postgres},
		part{"batch/values", spec.Dedupe == specs.MySQL || spec.Dedupe == specs.SQLite},
		either(spec.Processes(), "batch/outputs", "batch/error"),
		either(route.Input.Ordering == specs.OrderNone, "order/batch-none", "order/batch"),
	)
}

func handlerTestOf(spec specs.Spec, isJSON bool) []part {
	kind, checksDeposits := string(handlerKindOf(spec)), isJSON || spec.Atomic()
	if handlesInSQL(spec) {
		kind = "sql"
	} else if spec.HandlesBatches() && spec.Processes() {
		kind = "batchprocessor"
	}
	return []part{
		always("handler_test/head"),
		always("handler_test/" + kind),
		either(spec.UsesPgx(), "handler_test/pgx", "handler_test/database-sql"),
		always("handler_test/tombstone"),
		{"handler_test/deposit", checksDeposits},
		{"handler_test/blame", checksDeposits && spec.HandlesBatches()},
	}
}

// handlerKind names one signature of a handler, and the templates for it.
type handlerKind string

const (
	plainHandler   handlerKind = "plain"
	plainProcessor handlerKind = "processor"
	sqlHandler     handlerKind = "sql"
	sqlProcessor   handlerKind = "sqlprocessor"
	redisHandler   handlerKind = "redis"
)

func handlerKindOf(spec specs.Spec) handlerKind {
	switch {
	case spec.Atomic() && spec.HasRedis():
		return redisHandler
	case spec.Atomic() && spec.Processes():
		return sqlProcessor
	case spec.Atomic():
		return sqlHandler
	case spec.Processes():
		return plainProcessor
	}
	return plainHandler
}

// repeatsOf names the comment that says when a handler runs again.
func repeatsOf(spec specs.Spec) string {
	if spec.Leased() {
		return "leased"
	}
	return string(spec.Semantics)
}

// orderOf names the comment that says in what order a handler gets messages.
func orderOf(spec specs.Spec, route Route) string {
	if spec.Versioned() {
		return "version"
	}
	return string(route.Input.Ordering)
}
