package acl

// This file says what each command asks of the brokers.

func (s Service) add(n *needs) {
	switch n.command {
	case Run:
		s.run(n)
	case Produce:
		for _, topic := range s.Writes {
			n.should(Write, Topic(topic), "send events")
		}
	case TopicsApply:
		s.topicsApply(n)
	case TopicsCheck:
		s.topicsCheck(n)
	case DLQReplay:
		if s.SendsOutputs {
			for _, topic := range s.Writes {
				n.must(Write, Topic(topic), "send events")
			}
		}
	default: // the others only work on inputs
	}
	for _, in := range s.Inputs {
		s.addInput(n, in)
	}
	for _, id := range s.Transactions[n.command] {
		n.add(len(s.Inputs) > 0, Write, id, "write in transactions")
	}
}

func (s Service) addInput(n *needs, in Input) {
	switch n.command {
	case Run:
		s.consume(n, in)
	case Sample:
		n.must(Write, Topic(in.Topic), "send a sample")
	case Lag:
		n.must(Describe, Topic(in.Topic), "find where it ends")
		n.must(Describe, Group(s.Group), "read its offsets and members")
	case Rewind:
		s.commit(n, in, in.Topic, s.Group)
	case RewindDeadLetters:
		s.commitReplays(n, in)
	case DLQList:
		n.must(Read, Topic(in.DeadLetters), "read dead letters")
		n.must(Describe, Group(s.ReplayGroup), "see how far replays have got")
		n.should(Read, Topic(in.Receipts), readReceipts)
		s.locate(n, in, in.DeadLetters)
	case DLQReplay:
		s.commitReplays(n, in)
		n.must(Write, Topic(in.DeadLetters), "store dead letters")
		n.should(Read, Topic(in.Topic), "read a record that was too large for its dead letter")
		n.should(Read, Topic(in.Receipts), readReceipts)
		n.should(Write, Topic(in.Receipts), writeReceipts)
	case DLQDiscard:
		s.commitReplays(n, in)
		n.must(Read, Topic(in.Receipts), readReceipts)
		n.must(Write, Topic(in.Receipts), writeReceipts)
	case RetriesList:
		n.must(Read, Topic(in.Retries), readRetries)
	case RetriesNow:
		n.must(Read, Topic(in.Retries), readRetries)
		n.must(Write, Topic(in.Retries), "make keys due")
	default: // the others treat an input as any other topic
	}
}

const (
	readReceipts  = "see which dead letters were replayed or discarded"
	writeReceipts = "note which dead letters were replayed or discarded"
	readRetries   = "read the records that wait for a retry"
)

// run leaves out what the audit asks about the cluster and Kafka's own topics, which is more
// than a service should have to be trusted with. Those checks are then reported as unknown.
func (s Service) run(n *needs) {
	for _, topic := range s.Writes {
		n.add(s.SendsOutputs, Write, Topic(topic), "send events")
		if s.OutboxGroup != "" {
			n.should(Read, Topic(topic), "see which of the outbox's rows have been published")
		}
	}
	n.should(Read, Group(s.OutboxGroup), "join it and commit offsets")
	s.auditTopics(n)
}

func (s Service) consume(n *needs, in Input) {
	s.commit(n, in, in.Topic, s.Group)
	n.should(Write, Topic(in.DeadLetters), "store dead letters")
	n.should(Describe, Group(s.ReplayGroup), "see how far replays have got")
	if s.StoreHoldsEffects {
		n.should(Read, Topic(in.Receipts), "notice that the store has lost a replay")
	}
	n.must(Read, Topic(in.Retries), readRetries)
	n.must(Write, Topic(in.Retries), "set records aside for a retry")
	n.should(Delete, Topic(in.Retries), "remove finished retries")
	n.should(Alter, Topic(in.Retries), "add partitions when the input gains some")
}

// commit adds what it takes to move a group's position in an input or in its dead letters.
// Kafka asks for Read on both, even if no record is fetched.
func (s Service) commit(n *needs, in Input, topic, group string) {
	n.must(Read, Topic(topic), "read it and commit its offsets")
	n.must(Read, Group(group), "join it and commit offsets")
	n.should(Write, Topic(in.Positions), "save a copy of the offsets")
	s.locate(n, in, topic)
}

func (s Service) commitReplays(n *needs, in Input) {
	s.commit(n, in, in.DeadLetters, s.ReplayGroup)
	if s.HasStore {
		const purpose = "check that the store serves this group"
		n.should(Describe, Group(s.Group), purpose)
		n.should(Describe, Topic(in.Topic), purpose)
	}
}

// locate adds what it takes to compare a group's offsets with the service's own copy.
func (s Service) locate(n *needs, in Input, topic string) {
	n.should(Read, Topic(in.Positions), "resume if Kafka has forgotten the offsets")
	if s.StoreHoldsEffects {
		n.should(DescribeConfigs, Topic(topic), "see whether reading it again can heal a restored store")
	}
}

func (s Service) topics() []string {
	all := append([]string(nil), s.Writes...)
	for _, in := range s.Inputs {
		all = append(all, in.Topic, in.DeadLetters, in.Receipts, in.Positions, in.Retries)
	}
	return all
}

func (s Service) topicsApply(n *needs) {
	for _, topic := range s.topics() {
		n.must(Describe, Topic(topic), "see whether it exists")
		n.should(Create, Topic(topic), "create it")
	}
	for _, in := range s.Inputs {
		if in.DeadLetters != "" {
			n.should(DescribeConfigs, Topic(in.Topic), "give its dead letters as much room")
		}
	}
}

func (s Service) topicsCheck(n *needs) {
	s.auditTopics(n)
	n.should(Describe, Group(s.Group), "audit the lag")
	n.should(Describe, Cluster(), "audit the controllers")
	for topic, used := range map[string]bool{"__consumer_offsets": len(s.Inputs) > 0, "__transaction_state": len(s.Transactions) > 0} {
		if used {
			auditTopic(n, topic)
			n.should(DescribeConfigs, Cluster(), "audit Kafka's own topics before they exist")
		}
	}
}

func (s Service) auditTopics(n *needs) {
	for _, topic := range s.topics() {
		auditTopic(n, topic)
	}
}

func auditTopic(n *needs, topic string) {
	n.should(Describe, Topic(topic), "audit its replicas")
	n.should(DescribeConfigs, Topic(topic), "audit its settings")
}
