package templates

import (
	"slices"

	"github.com/kgen/kgen/specs"
)

const appDir = "internal/app/"

// starter adds internal/app, which the team owns from then on.
func (s *selection) starter(spec specs.Spec) {
	first := original // the starter of a service with one topic, or the event that a producer sends
	first.Input = spec.Inputs[0]
	for _, route := range routesOf(spec) {
		if route.Original {
			first = route
		} else {
			s.routeStarter(spec, route)
		}
	}
	file := func(name string, parts ...part) { s.appFile(name, first, parts...) }
	sent := Data{Spec: spec}.Sent()

	file("app",
		always("app/head"),
		either(spec.CallsEndpoint(), "webhook/app", "app/bare"),
		either(spec.Consumes(), "app/run_consumer", "app/run_producer"),
		part{"app/accept", spec.Produces() && spec.HasOutbox()},
		part{"app/transfer", spec.Batches() && sent.isDeposit()},
		part{"app/publishall", spec.Batches() && !sent.isDeposit()},
		part{"app/publish", spec.Produces()},
	)
	if first.Original || spec.Produces() {
		s.eventStarter(spec, first, sent)
	}
	if first.Original {
		file("handler", slices.Concat([]part{always("handler/head")}, handlerOf(spec, first))...)
		file("handler_test", routeTestOf(spec, first)...)
	}
	if spec.CallsEndpoint() {
		file("endpoint", always("webhook/endpoint"))
		file("endpoint_test", always("webhook/endpoint_test"))
	}
	if spec.Produces() && sent.Example != "" {
		file("publish_test",
			always("publish_test"),
			part{"publish_test/accept", spec.HasOutbox()},
			either(sent.hasSchema(), "publish_test/typed", "publish_test/deposit"),
			part{"publish_test/registered", sent.Registered},
			part{"publish_test/json", sent.hasSchema() && !sent.Registered},
		)
	}
	if spec.HasSQL() {
		file("schema", always("schema"))
	}
	if spec.Partitioner == specs.PartitionCustom {
		file("partition", always("partition"))
		file("partition_test", always("partition_test"))
	}
}

// eventStarter adds the functions that decode the records of the first route, if it is
// the Original one, and that encode what the service sends.
func (s *selection) eventStarter(spec specs.Spec, first Route, sent Sent) {
	handles, in := first.Original, spec.Inputs[0] // where Encode's events go, if the service writes its inputs
	readsDeposits := handles && !first.hasSchema() && (first.IsDeposit() || spec.Atomic())
	sendsDeposits, sendsTyped := spec.Produces() && !sent.hasSchema(), spec.Produces() && sent.hasSchema()
	hasType := spec.Produces() && len(in.Events) > 0
	s.appFile("event", first,
		always("event/head"),
		part{"event/deposit", readsDeposits || sendsDeposits},
		part{"event/decode", handles},
		part{"event/id", first.HasID},
		part{"event/version", handles && spec.Versioned()},
		part{"event/encode", sendsDeposits || spec.Processes() && first.IsDeposit() && !converts(spec, first)},
		either(hasType && sendsDeposits, "type/"+in.TypeKind(), "type/none"),
		part{"event/parseline", sendsDeposits},
		either(first.Input.Codec == specs.CodecBytes, "line/bytes", "line/json"),
		part{"typed/send/deposit", sendsTyped && sent.isDeposit()},
		part{"typed/send/value", sendsTyped && !sent.isDeposit()},
		part{"typed/send/data", sendsTyped && sent.Registered},
		part{"typed/send/json", sendsTyped && !sent.Registered},
		part{"typed/send/header", sendsTyped && hasType && in.TypeKind() == specs.IDHeader},
	)
}

// routeStarter adds the files of a route. They use nothing of the starter's other files
// but the App, its log and a webhook's endpoint, so that regen can add them to code that the team has rewritten.
func (s *selection) routeStarter(spec specs.Spec, route Route) {
	s.appFile(route.File, route, slices.Concat(
		[]part{always("route/head")},
		handlerOf(spec, route),
		[]part{
			always("route/decode"),
			{"event/id", route.HasID},
			{"event/version", spec.Versioned()},
			{"event/deposit", !route.hasSchema() && (route.IsDeposit() || spec.Atomic())},
		},
	)...)
	s.appFile(route.File+"_test", route, routeTestOf(spec, route)...)
}

func (s *selection) appFile(name string, route Route, parts ...part) {
	codec := string(route.Input.Codec)
	if route.Input.HasSchema() {
		codec = "schema"
	}
	parts = append(parts,
		always("names"),
		always("codec/"+codec),
		part{"codec/deposit", route.Value.Starter},
		part{"codec/teams", route.isTeams()},
		either(route.hasKey(), "key/typed", "key/plain"),
	)
	s.assemble("project/app", Source{Path: appDir + name + ".go", Owner: Team, route: route}, parts...)
}

func handlerOf(spec specs.Spec, route Route) []part {
	if spec.CallsEndpoint() {
		return webhookHandlerOf(spec, route)
	}
	parts := []part{
		always("handler/common"),
		{"handler/topics", spec.Processes() && len(spec.Outputs) > 1},
		{"repeats/" + repeatsOf(spec), !spec.Atomic()},
	}
	typed := route.hasSchema() || converts(spec, route)
	switch {
	case spec.HandlesBatches():
		credits := spec.Atomic() && !route.isTeams()
		parts = append(parts,
			always("batch/common"),
			either(credits, "batch/atomic", "batch/plain"),
			part{"batch/check", route.IsDeposit()},
			part{"batch/redis", spec.HasRedis()},
			part{"batch/postgres", spec.Dedupe == specs.Postgres},
			part{"batch/values", spec.Dedupe == specs.MySQL || spec.Dedupe == specs.SQLite},
			either(spec.Processes() && !typed, "batch/outputs", "batch/error"),
			either(route.Input.Ordering == specs.OrderNone, "order/batch-none", "order/batch"),
		)
	case typed:
		parts = append(parts, always("order/"+orderOf(spec, route)))
	default:
		parts = append(parts,
			always("handler/"+string(handlerKindOf(spec))),
			part{"handler/credit", handlesInSQL(spec)},
			always("order/"+orderOf(spec, route)),
		)
	}
	if typed {
		parts = append(parts, typedHandlerOf(spec, route)...)
	}
	return parts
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
