package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/verify/fault"
	"github.com/kgen/kgen/internal/verify/workload"
	"github.com/kgen/kgen/specs"
)

// limits says what the run cannot show.
func (r *run) limits() []string {
	var lines []string
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	spec, embedded := r.spec, r.cluster.Embedded()
	add(spec.Consumes(), "Your own handler was not tested. The project's wiring, engine and settings ran with a probe in its place.")
	add(!spec.Consumes(), "Your own code was not tested. The project's wiring, engine and settings ran with a probe in its place.")
	add(slices.ContainsFunc(spec.Inputs, func(in specs.Input) bool { return in.IDKind() == specs.IDFunc }),
		"The probe's own function found each id, in place of yours.")
	add(spec.UsesRegistry(), "Your schemas and their Go types were not tested. The probe had its own in each topic's codec, in an embedded registry.")
	add(spec.Processes() && spec.SeveralTopics(), "Only the handlers' outputs were written. Nothing was sent from outside a handler.")
	add(spec.RetriesDurably() && !workload.Defers(spec), "No key was made to fail for a while, as consumer.max_attempts or retry.max_age would have failed its records for good.")
	add(len(r.stage.Inputs) > 1, "A lost reply, and a kill during a write, each hit whichever input made the next such request.")
	add(spec.Partitioner == specs.PartitionCustom, "The probe used a hash of the key in place of your partition function.")
	add(embedded, "The embedded broker has no replicas and no leader elections, so nothing here shows that records survive the loss of a broker.")
	add(embedded && spec.UsesTransactions(),
		"It does not fence transactional producers as Kafka does. Run with --brokers before you rely on this result.")
	add(embedded && spec.Delay > 0, "It does not stamp records, so the delay counted from the senders' clocks.")
	add(!embedded && len(r.First) == 0, "The brokers themselves were not disturbed.")
	add(r.replicas < spec.Settings.Topic.ReplicationFactor,
		"The scratch topics had %d replicas, not %d, as the cluster has no more brokers.", r.replicas, spec.Settings.Topic.ReplicationFactor)
	add(r.redis != nil && LookUp(spec, r.Env, "REDIS_URL") == "", "Redis was an embedded imitation. Set %s to use a real one.", spec.Var("REDIS_URL"))
	add(len(r.stage.Stores) > 0, "The store never crashed, so its durability was not tested.")
	add(len(fault.Instances(spec)) == 1, "One instance ran at a time, which is all that this service allows.")

	short := []string{fmt.Sprint("a shutdown timeout of ", shortShutdown)}
	if spec.Consumes() && spec.Balancer != specs.BalanceManual {
		short = append(short, fmt.Sprint("a session timeout of ", r.stage.Session))
	}
	if spec.Delay > 0 {
		short = append(short, fmt.Sprint("a delay of ", shorten(spec).Delay))
	}
	if spec.Leased() {
		short = append(short, fmt.Sprint("a lease of ", shorten(spec).Lease))
	}
	add(true, "To save time, it ran with %s.", strings.Join(short, ", "))
	return lines
}
