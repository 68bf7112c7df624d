package acl

import (
	"cmp"
	"slices"
)

// Service is what decides a service's permissions. Every name is the one in Kafka.
type Service struct {
	// Group and Inputs are empty for a producer, and ReplayGroup without dead letters.
	Group, ReplayGroup string
	Inputs             []Input
	// Writes are the topics that the service's events go to.
	Writes []string
	// SendsOutputs is set if handling a record writes to those, with no outbox between.
	SendsOutputs bool
	// OutboxGroup is set if another program relays the outbox. The service then reads Writes as that group.
	OutboxGroup string

	// HasStore is set if a database or Redis records what has been handled, and
	// StoreHoldsEffects if the handlers' effects are there too.
	HasStore, StoreHoldsEffects bool

	// Transactions has the transactional ids of each command that uses any.
	Transactions map[Command][]Resource

	// HasProduce and HasSample say whether the service has those commands.
	HasProduce, HasSample bool
}

// Input is a topic that a service reads, and those that the service keeps for it. The name
// of one that it does not have is empty.
type Input struct {
	Topic                                     string
	DeadLetters, Receipts, Positions, Retries string
}

// DefaultTransactionalIDs returns the ids of a service whose instances name their own, after
// its group, or else its name, and their host.
func DefaultTransactionalIDs(group, name string) Resource {
	return Resource{TransactionalIDType, cmp.Or(group, name) + "-", Prefix}
}

// Commands returns the service's commands that use Kafka.
func (s Service) Commands() (all []Command) {
	has := func(applies bool, commands ...Command) {
		if applies {
			all = append(all, commands...)
		}
	}
	has(true, Run)
	has(s.HasProduce, Produce)
	has(s.HasSample, Sample)
	has(true, TopicsApply, TopicsCheck)
	has(len(s.Inputs) > 0, Lag, Rewind)
	has(s.ReplayGroup != "", RewindDeadLetters, DLQList, DLQReplay, DLQDiscard)
	has(slices.ContainsFunc(s.Inputs, func(in Input) bool { return in.Retries != "" }), RetriesList, RetriesNow)
	return all
}

// ACLs returns the least permissions with which those commands work or, if none is given,
// all of the service's. No entry follows from another.
func (s Service) ACLs(commands ...Command) List {
	var n needs
	for _, n.command = range s.Commands() {
		if len(commands) == 0 || slices.Contains(commands, n.command) {
			s.add(&n)
		}
	}
	list := withoutImplied(n.list)
	slices.SortFunc(list, func(a, b Entry) int {
		return cmp.Or(
			slices.Index(resourceTypes, a.Type)-slices.Index(resourceTypes, b.Type),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pattern, b.Pattern),
			slices.Index(operations, a.Operation)-slices.Index(operations, b.Operation))
	})
	return list
}

// withoutImplied drops each Describe that another entry brings with it. The commands that
// needed it are not added to that entry's, as they do not need that much.
func withoutImplied(list List) List {
	return slices.DeleteFunc(slices.Clone(list), func(e Entry) bool {
		return e.Operation == Describe && slices.ContainsFunc(list, func(other Entry) bool {
			return other.Resource == e.Resource && other.Operation.impliesDescribe()
		})
	})
}

// needs collects the entries of one command after another.
type needs struct {
	command Command
	list    List
}

// must adds a permission without which the command does not start.
func (n *needs) must(o Operation, r Resource, purpose string) { n.add(true, o, r, purpose) }

// should adds one without which the command can still do some of its work.
func (n *needs) should(o Operation, r Resource, purpose string) { n.add(false, o, r, purpose) }

func (n *needs) add(essential bool, o Operation, r Resource, purpose string) {
	if r.Name == "" { // the service does not have it
		return
	}
	i := slices.IndexFunc(n.list, func(e Entry) bool { return e.Resource == r && e.Operation == o })
	if i < 0 {
		i, n.list = len(n.list), append(n.list, Entry{Resource: r, Operation: o, Purpose: purpose})
	}
	e := &n.list[i]
	if e.Essential = e.Essential || essential; !slices.Contains(e.Commands, n.command) {
		e.Commands = append(e.Commands, n.command)
	}
}
