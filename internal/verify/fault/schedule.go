package fault

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/internal/verify/probe"
	"github.com/kgen/kgen/internal/verify/scratch"
	"github.com/kgen/kgen/internal/verify/workload"
	"github.com/kgen/kgen/specs"
)

// Fault is one way to hurt a service.
type Fault struct {
	Name string
	// Inject returns once the fault is over, with its victim if it had just one.
	Inject func(context.Context, *Stage) (victim string, err error)

	applies func(specs.Spec) bool
	// relayRank orders an outbox's faults. A dead relay's lease must run out
	// before anything is sent again, so those that need a send come first.
	relayRank int
}

// Missed is the error of a fault that could not be made to fire.
type Missed struct{ Why string }

func (m Missed) Error() string { return m.Why }

const (
	needsRelay = iota - 2
	killsRelay
)

var all = []Fault{
	{Name: "kill -9 before an effect", Inject: killHeld(probe.HoldBefore), applies: specs.Spec.Consumes},
	{Name: "kill -9 after an effect", Inject: killHeld(probe.HoldAfter), applies: specs.Spec.Consumes},
	{Name: "kill -9 during a write", Inject: killWriter, applies: writes, relayRank: killsRelay},
	{Name: "kill -9 at random", Inject: killAtRandom, applies: always},
	{Name: "SIGTERM", Inject: terminate, applies: always},
	{Name: RestartBehindStuck, Inject: restartBehindStuck, applies: ListsFinished},
	{Name: "damaged commit metadata", Inject: damageMetadata, applies: ListsFinished},
	{Name: "kill -9 while keys wait", Inject: killWhileKeysWait, applies: workload.Defers},
	{Name: "SIGSTOP past the session", Inject: freeze, applies: specs.Spec.Consumes},
	{Name: "a member joins, one leaves", Inject: replaceMember, applies: rebalances},
	{Name: "cut connections", Inject: cut, applies: always, relayRank: needsRelay},
	{Name: "lost reply to a produce", Inject: loseReply(kmsg.Produce), applies: writes, relayRank: needsRelay},
	{Name: "lost reply to a commit", Inject: loseCommitReply, applies: specs.Spec.Consumes},
	{Name: "lost reply to a transaction", Inject: loseReply(kmsg.EndTxn), applies: specs.Spec.UsesTransactions},
	{Name: "refused writes", Inject: refuseWrites, applies: writes, relayRank: needsRelay},
	{Name: "brokers away, then kill -9", Inject: killSpooler, applies: spools},
	{Name: "unreachable store", Inject: interruptStores, applies: hasStore},
	{Name: "registry down, then kill -9", Inject: interruptRegistry, applies: specs.Spec.UsesRegistry, relayRank: killsRelay},
	{Name: "store restored while running", Inject: restoreRunning, applies: specs.Spec.Atomic, relayRank: needsRelay},
	{Name: "store restored while stopped", Inject: restoreStopped, applies: specs.Spec.Atomic},
	{Name: "store loses its last writes", Inject: loseLastWrites, applies: specs.Spec.Atomic, relayRank: needsRelay},
}

func always(specs.Spec) bool     { return true }
func hasStore(s specs.Spec) bool { return s.HasSQL() || s.HasRedis() }

// With an outbox, the probe sends through that.
func spools(s specs.Spec) bool { return s.HasSpool() && !s.HasOutbox() }

// writes reports whether the service writes to Kafka, and gets replies.
func writes(s specs.Spec) bool {
	return s.Settings.Producer.Acks != "0" && (scratch.Sends(s) || s.Processes() || deadLetters(s) || workload.Defers(s))
}

func deadLetters(s specs.Spec) bool {
	return s.Consumes() && slices.ContainsFunc(s.Inputs, func(in specs.Input) bool { return in.OnFailure == specs.DeadLetter })
}

// For returns the faults that apply to a service.
func For(spec specs.Spec) []Fault {
	return slices.DeleteFunc(slices.Clone(all), func(f Fault) bool { return !f.applies(spec) })
}

// Round returns the faults that apply to a service, in an order drawn from r.
func Round(spec specs.Spec, r *rand.Rand) []Fault {
	faults := For(spec)
	r.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	if spec.HasOutbox() {
		slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.relayRank, b.relayRank) })
	}
	return faults
}
