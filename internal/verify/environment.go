package verify

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/specs"
)

// inherited begin the names of the variables that a process gets from kgen as
// they are. It gets none of the service's own that way: one could lead it to a
// real topic, a port in use, or another instance's spool.
var inherited = []string{"PATH=", "HOME=", "USER=", "TMPDIR=", "TZ=", "SSL_CERT_", "GODEBUG=", "PG"}

// variables returns env by name, with the project's prefix taken off. A variable
// with the prefix wins over one without.
func variables(spec specs.Spec, env []string) map[string]string {
	vars := make(map[string]string)
	for _, prefix := range []string{"", spec.Var("")} {
		for _, entry := range env {
			if rest, ok := strings.CutPrefix(entry, prefix); ok {
				name, value, _ := strings.Cut(rest, "=")
				vars[name] = value
			}
		}
	}
	return vars
}

// LookUp returns one of the service's variables in env, with or without the project's prefix.
func LookUp(spec specs.Spec, env []string, name string) string {
	return strings.TrimSpace(variables(spec, env)[name])
}

// security returns the variables with which a client gets into a real cluster.
func security(spec specs.Spec, env []string) map[string]string {
	vars := variables(spec, env)
	maps.DeleteFunc(vars, func(name, _ string) bool {
		return !strings.HasPrefix(name, "KAFKA_TLS") && !strings.HasPrefix(name, "KAFKA_SASL_")
	})
	return vars
}

// environment returns all the variables of an instance.
func (r *run) environment(instance string) []string {
	env := slices.DeleteFunc(slices.Clone(r.Env), func(entry string) bool {
		return !slices.ContainsFunc(inherited, func(start string) bool { return strings.HasPrefix(entry, start) }) ||
			r.spec.EnvPrefix != "" && strings.HasPrefix(entry, r.spec.EnvPrefix)
	})
	set := func(name, value string) { env = append(env, r.spec.Var(name)+"="+value) }

	set("KAFKA_BROKERS", strings.Join(r.cluster.Brokers, ","))
	for name, value := range r.cluster.Security {
		set(name, value)
	}
	for name, value := range r.topics.Variables() {
		set(name, value)
	}
	for name, topics := range map[string]probe.Topics{probe.TopicsVariable: r.numbers, probe.QueuesVariable: r.queues} {
		if len(topics) > 0 {
			numbers, _ := json.Marshal(topics) // strings and numbers always encode
			env = append(env, name+"="+string(numbers))
		}
	}
	set("KAFKA_TRANSACTIONAL_ID", r.name+"-"+instance)
	set("KAFKA_START", "earliest")
	set("KAFKA_SESSION_TIMEOUT", r.stage.Session.String())
	// A group may wait this long for a member that was lost in the middle of a rebalance.
	set("KAFKA_REBALANCE_TIMEOUT", (shortShutdown + r.stage.Session).String())
	set("SHUTDOWN_TIMEOUT", shortShutdown.String())
	set("SPOOL_DIR", filepath.Join(r.dir, "spool-"+instance))
	set("LOG_LEVEL", "warn")
	env = append(env, "OTEL_TRACES_EXPORTER=none") // the default is a collector on this machine
	if r.spec.Balancer == specs.BalanceManual {
		set("KAFKA_PARTITIONS", share(r.spec, instance))
	}
	if r.sql != nil {
		set("DATABASE_URL", r.sql.URL())
	}
	if r.wire.RegistryURL != "" {
		set("SCHEMA_REGISTRY_URL", r.wire.RegistryURL)
	}
	if r.redis != nil {
		set("REDIS_URL", r.redis.URL())
	}
	return env
}

// share deals the partitions out among instances that have no balancer.
func share(spec specs.Spec, instance string) string {
	instances := fault.Instances(spec)
	var partitions []string
	for p := slices.Index(instances, instance); p < spec.Settings.Topic.Partitions; p += len(instances) {
		partitions = append(partitions, strconv.Itoa(p))
	}
	return strings.Join(partitions, ",")
}
