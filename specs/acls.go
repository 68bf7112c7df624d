package specs

import (
	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/deadletter"
)

// ACLs returns the least permissions that those commands need or, if none is given, that all
// of the service's do. It is what the service's acls command prints while no variable renames
// a topic, the group or the transactional id.
func (s Spec) ACLs(commands ...acl.Command) acl.List {
	service := acl.Service{
		Writes: s.Outputs, SendsOutputs: s.Processes() && !s.HasOutbox(),
		HasStore: s.HasStore(), StoreHoldsEffects: s.Atomic(),
		HasProduce: !s.IsPackage() && s.Produces(),
		HasSample:  s.HasSample(),
	}
	if s.Produces() {
		service.Writes = s.InputTopics()
	}
	if s.Consumes() {
		service.Group = s.Group
		for _, in := range s.Inputs {
			service.Inputs = append(service.Inputs, acl.Input{
				Topic: in.Topic, DeadLetters: in.DeadLetterTopic, Receipts: in.ReceiptsTopic, Positions: in.PositionsTopic, Retries: in.RetryTopic,
			})
		}
	}
	if s.DeadLetters() {
		service.ReplayGroup = deadletter.ReplayGroup(s.Group)
	}
	if s.UsesTransactions() {
		ids := []acl.Resource{acl.DefaultTransactionalIDs(service.Group, s.Name)}
		service.Transactions = map[acl.Command][]acl.Resource{acl.Run: ids, acl.Produce: ids, acl.DLQReplay: ids}
	}
	return service.ACLs(commands...)
}
