package templates

import (
	"fmt"
	"path"
	"slices"

	"github.com/kgen/kgen/specs"
)

// kafkatest adds the package that gives the engine's harness the service's types.
func (s *selection) kafkatest(spec specs.Spec) {
	s.assemble("project/kafkatest", Source{Path: path.Join(wiringDir(spec), "kafkatest", "kafkatest.go"), Owner: Kgen},
		always("kafkatest"),
		part{"producer", !spec.Consumes()},
		part{"single", spec.Consumes() && !spec.Routed()},
		part{"routed", spec.Consumes() && spec.Routed()},
		part{"id", Data{Spec: spec}.HasIDFunc()},
		part{"version", spec.Versioned()},
		part{"otlp", spec.ExportsTraces()},
	)
}

// WiringImportLine imports the wiring as kafka.
func (d Data) WiringImportLine() string {
	if d.IsPackage() {
		return fmt.Sprintf("kafka %q", d.WiringImport())
	}
	return fmt.Sprintf("%q", d.WiringImport())
}

// TestServers returns the last arguments of the engine's kafkatest.Start, each after a comma.
func (d Data) TestServers() (servers string) {
	if d.HasSQL() {
		servers += fmt.Sprintf(", scratch.Database(%s.Dialect, kafka.Migrate, opts.Migrate)", d.SQL())
	}
	if d.UsesRedis() {
		servers += ", engine.Redis(memredis.Start)"
	}
	if d.UsesRegistry() {
		servers += ", engine.Registry(memregistry.Start)"
	}
	return servers
}

// OriginalRoutes returns the route that has the starter of a service with one topic, if any.
// Its tests must still compile once the service has more.
func (d Data) OriginalRoutes() []Route {
	return slices.DeleteFunc(d.Handlers(), func(r Route) bool { return !r.Original })
}

// HandlerParameterTypes returns those before a handler's messages, each with its comma.
func (d Data) HandlerParameterTypes() string {
	switch {
	case handlesInSQL(d.Spec):
		return "context.Context, kafka.Tx, "
	case d.Atomic():
		return "context.Context, *kafka.Commands, "
	}
	return "context.Context, "
}
