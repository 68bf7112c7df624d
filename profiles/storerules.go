package profiles

// sqlStoreFor returns the SQL database that asks least change of the answers.
func sqlStoreFor(given Answers) Store {
	if outbox := Store(given[KeyOutbox]); outbox.isSQL() {
		return outbox
	}
	return Postgres
}

// storeFor returns the value of --dedupe that gives the answers exactly-once.
func storeFor(given Answers) Store {
	if Role(given[KeyRole]) == RoleProcessor && !wantsStore(given) {
		return NoStore
	}
	return sqlStoreFor(given)
}

// wantsStore reports whether an answer other than --dedupe needs a database.
func wantsStore(given Answers) bool {
	return Store(given[KeyOutbox]).isSQL() || DedupeBy(given[KeyDedupeBy]) == ByVersion
}

func checkExactlyOnce(s *Spec) *Refusal {
	switch {
	case s.Semantics != ExactlyOnce || s.Batches():
		return nil
	case s.Processes() && s.HasRedis():
		return refuse(Answers{KeyDedupe: string(sqlStoreFor(s.Given))},
			"a processor's outputs cannot commit together with its effects in Redis, so a crash between the two would lose or repeat them; a SQL store takes both, through its outbox")
	case !s.Processes() && !s.HasStore():
		instead := Answers{KeyDedupe: string(sqlStoreFor(s.Given))}
		if s.Given[KeyRole] == "" && !wantsStore(s.Given) && !s.HasSpool() {
			instead = Answers{KeyRole: string(RoleProcessor)}
		}
		return refuse(instead,
			"exactly-once without a database covers only what a processor writes to Kafka, or a producer's batches; any other effect needs a store that commits it with the event's id")
	}
	return nil
}

func checkStore(s *Spec) *Refusal {
	noStore := Answers{KeyDedupe: string(NoStore)}
	switch {
	case !s.HasStore():
		return nil
	case !s.Consumes():
		return refuse(noStore, "a producer handles no events, so it has none to dedupe")
	case s.Semantics == AtMostOnce:
		return refuse(noStore, "at-most-once never repeats a record, so a dedupe store would have nothing to do")
	}
	return nil
}

func checkDedupeBy(s *Spec) *Refusal {
	if s.DedupeBy != ByVersion || s.Atomic() {
		return nil
	}
	instead := Answers{KeyDedupeBy: string(ByID)}
	switch {
	case s.Given[KeyProfile] != "": // it fixes the semantics and the store
	case s.HasStore():
		instead = Answers{KeySemantics: string(ExactlyOnce)}
	case s.Semantics == ExactlyOnce:
		instead = Answers{KeyDedupe: string(sqlStoreFor(s.Given))}
	}
	return refuse(instead,
		"a key's version must commit together with the effect, so %s needs exactly-once and a store", flagWith(KeyDedupeBy, string(ByVersion)))
}

func checkOutbox(s *Spec) *Refusal {
	none, same := Answers{KeyOutbox: string(NoStore)}, Answers{KeyOutbox: string(s.Dedupe)}
	switch {
	case s.Processes() && s.Atomic():
		if s.Outbox == s.Dedupe {
			return nil
		}
		return refuse(same,
			"a processor's outputs can commit together with its effects in %s only through an outbox in that same database", s.Dedupe)
	case !s.HasOutbox():
		return nil
	case s.Semantics == AtMostOnce:
		return refuse(none, "an outbox may send an event twice, and at-most-once promises no repeats")
	case s.Batches():
		return refuse(withoutBatches(s, none),
			"an outbox sends its events one by one and may send one twice, outside the Kafka transactions that exactly-once gives a producer")
	case s.Role == RoleConsumer:
		return refuse(none, "a consumer sends no events, so it has none to put in an outbox")
	case s.Processes():
		return refuse(none,
			"a processor's outputs go through an outbox only with exactly-once and a SQL store: otherwise the handler has no database transaction for them to join")
	case s.Dedupe.isSQL() && s.Outbox != s.Dedupe:
		return refuse(same, "a service has one SQL database, so it cannot dedupe in %s and keep its outbox in %s", s.Dedupe, s.Outbox)
	}
	return nil
}

func checkIDFrom(s *Spec) *Refusal {
	if s.Consumes() || s.IDName() != "" {
		return nil
	}
	return refuse(Answers{KeyIDFrom: defaultIDFrom},
		"a producer must put each event's id in a header or a field, and %s is only a way for a reader to name a record", flagWith(KeyIDFrom, s.IDFrom))
}
