package templates

import (
	"github.com/kgen/kgen/specs"
)

// starter adds internal/app, which the team owns from then on.
func (s *selection) starter(spec specs.Spec) {
	file := func(name string, parts ...part) {
		s.assemble("project/app", "internal/app/"+name, Team, parts...)
	}
	isJSON := spec.Codec == specs.CodecJSON
	codec := always("codec/" + string(spec.Codec))

	file("app.go",
		always("app/head"),
		part{"app/run_consumer", spec.Consumes()},
		part{"app/run_producer", !spec.Consumes()},
		part{"app/accept", spec.Produces() && spec.HasOutbox()},
		part{"app/transfer", spec.Batches()},
		part{"app/publish", spec.Produces()},
	)
	file("event.go",
		always("event/head"),
		part{"event/deposit", isJSON || spec.Produces() || spec.Atomic()},
		part{"event/decode", spec.Consumes()},
		part{"event/version", spec.Versioned()},
		part{"event/encode", spec.Produces() || spec.Processes() && isJSON},
		part{"event/parseline", spec.Produces()},
		codec,
	)
	if spec.Consumes() {
		kind := handlerKindOf(spec)
		inSQL := kind == sqlHandler || kind == sqlProcessor
		file("handler.go",
			always("handler/head"),
			always("handler/"+string(kind)),
			part{"handler/credit", inSQL},
			part{"repeats/" + repeatsOf(spec), !spec.Atomic()},
			always("order/"+orderOf(spec)),
			codec,
		)
		file("handler_test.go",
			always("handler_test/head"),
			part{"handler_test/sql", inSQL},
			part{"handler_test/" + string(kind), !inSQL},
			always("handler_test/tombstone"),
			part{"handler_test/deposit", isJSON || spec.Atomic()},
			codec,
		)
	}
	if spec.Produces() {
		file("publish_test.go", always("publish_test"))
	}
	if spec.HasSQL() {
		file("schema.go", always("schema"))
	}
	if spec.Partitioner == specs.PartitionCustom {
		file("partition.go", always("partition"))
		file("partition_test.go", always("partition_test"))
	}
}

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
	s.assemble("project/demo", "cmd/demo/main.go", Kgen,
		always("main"),
		always("scenario/"+scenario),
		part{"handler/" + string(handlerKindOf(spec)), spec.Consumes()},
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
func orderOf(spec specs.Spec) string {
	if spec.Versioned() {
		return "version"
	}
	return string(spec.Ordering)
}
