package verify

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/wire"
	"github.com/kgen/kgen/specs"
)

func TestInstanceGetsOnlyScratchNamesAndTheClustersSecurity(t *testing.T) {
	spec := specs.Spec{EnvPrefix: "ORDERS_", Inputs: []specs.Input{{Topic: "real"}}}
	env := []string{
		"PATH=/bin", "ORDERS_KAFKA_TOPIC=real", "ORDERS_HTTP_ADDR=:8080", "ORDERS_KAFKA_SKIP=0:1", "ORDERS_DATABASE_URL=real",
		"ORDERS_KAFKA_SASL_USERNAME=orders", "KAFKA_SASL_USERNAME=anyone", "KAFKA_TLS=true",
		"ORDERS_SCHEMA_REGISTRY_URL=real", "ORDERS_SCHEMA_REGISTRY_TOKEN=real",
	}
	r := run{Options: Options{Env: env}, spec: spec, name: "scratch", topics: scratch.Name(spec, "scratch"), stage: &fault.Stage{},
		wire: &wire.Wire{RegistryURL: "embedded"}, cluster: &cluster.Cluster{Security: security(spec, env)}}
	got := r.environment("a")
	for _, want := range []string{"PATH=/bin", "ORDERS_KAFKA_TOPIC=scratch", "ORDERS_KAFKA_SASL_USERNAME=orders", "ORDERS_KAFKA_TLS=true", "ORDERS_SCHEMA_REGISTRY_URL=embedded"} {
		if !slices.Contains(got, want) {
			t.Errorf("%s is not in %q", want, got)
		}
	}
	for _, leak := range []string{"real", "HTTP_ADDR", "KAFKA_SKIP", "anyone"} {
		if strings.Contains(strings.Join(got, " "), leak) {
			t.Errorf("%s is in %q", leak, got)
		}
	}
}
