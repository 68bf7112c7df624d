package profiles

// withoutBatches returns the repair for an answer that atomic batches rule
// out. The answer is kept unless the profile is named, which fixes the
// semantics: then it is dropped.
func withoutBatches(s *Spec, drop Answers) Answers {
	if s.Given[KeyProfile] != "" {
		return drop
	}
	return Answers{KeySemantics: string(AtLeastOnce)}
}

func checkSpool(s *Spec) *Refusal {
	none := Answers{KeySpool: string(NoSpool)}
	switch {
	case !s.HasSpool():
		return nil
	case s.Semantics == AtMostOnce:
		return refuse(none, "a spool may send an event twice, and at-most-once promises no repeats")
	case s.UsesTransactions():
		return refuse(withoutBatches(s, none),
			"a spool sends its events later and may send one twice, outside the Kafka transactions that exactly-once gives a producer")
	}
	return nil
}

func checkPartitioner(s *Spec) *Refusal {
	if s.Given[KeyKeyHash] != "" && s.Partitioner != PartitionByKey {
		return refuse(Answers{KeyKeyHash: ""},
			"only %s hashes keys, so %s would have no effect with %s", flagWith(KeyPartitioner, PartitionByKey), flagFor(KeyKeyHash), s.Partitioner)
	}
	byKey := Answers{KeyPartitioner: PartitionByKey}
	switch {
	case !ignoresKeys(s.Partitioner) || s.Ordering == OrderTotal:
		return nil
	case s.Versioned():
		return refuse(byKey,
			"%s spreads one key's events over all partitions, and versioned events need each key in one", flagWith(KeyPartitioner, s.Partitioner))
	case s.Ordering != OrderNone:
		return refuse(byKey,
			"%s spreads one key's events over all partitions, and %s keeps them in order only within one; it goes with %s",
			flagWith(KeyPartitioner, s.Partitioner), flagWith(KeyOrdering, string(s.Ordering)), flagWith(KeyOrdering, string(OrderNone)))
	}
	return nil
}

func checkAcks(s *Spec) *Refusal {
	acks := s.Settings.Producer.Acks
	if acks == acksAll || s.Semantics == AtMostOnce {
		return nil
	}
	return refuse(Answers{keyAcks: acksAll},
		"%s must be all: %s promises no loss, and with %s a leader's death loses events that were reported as acknowledged", keyAcks, s.Semantics, acks)
}

func checkIdempotence(s *Spec) *Refusal {
	if s.Settings.Producer.Idempotent || !s.UsesTransactions() {
		return nil
	}
	return refuse(Answers{keyIdempotent: "true"}, "%s must be true: Kafka has no transactions without idempotence", keyIdempotent)
}

func checkSpoolSize(s *Spec) *Refusal {
	least := 2 * s.Settings.Producer.MaxRecordBytes
	if !s.HasSpool() || s.Settings.Spool.MaxBytes >= least {
		return nil
	}
	return refuse(Answers{keySpoolMaxBytes: formatSize(int64(least))},
		"%s must be at least twice %s, or the largest events may never fit the spool", keySpoolMaxBytes, keyMaxRecordBytes)
}
