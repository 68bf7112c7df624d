package specs

import "github.com/kgen/kgen/questions"

// KeyOutbox is the key of --outbox.
const KeyOutbox = "outbox"

var outboxQuestion = question{
	Question: questions.Question{
		Key:     KeyOutbox,
		Usage:   "database in whose transactions events can be enqueued",
		Prompt:  "Send events as part of a database transaction?",
		Help:    "A crash between saving an order and sending its event leaves one without the other. With an outbox the event is a row in the same transaction, and the service sends it once that has committed.",
		Default: string(NoStore),
		Choices: []questions.Choice{
			{Value: string(NoStore), Summary: "events go straight to Kafka"},
			{Value: string(Postgres), Summary: "through an outbox table in Postgres"},
			{Value: string(MySQL), Summary: "through an outbox table in MySQL or MariaDB"},
			{Value: string(SQLite), Summary: "through an outbox table in a local file; one instance only"},
		},
		Implied: func(earlier questions.Answers) string {
			if Role(earlier[KeyRole]) == RoleProcessor && Semantics(earlier[KeySemantics]) == ExactlyOnce && Store(earlier[KeyDedupe]).IsSQL() {
				return earlier[KeyDedupe]
			}
			return ""
		},
	},
	store: func(s *Spec, value string) { s.Outbox = Store(value) },
}

// HasOutbox reports whether events can be enqueued in a SQL transaction.
func (s Spec) HasOutbox() bool { return s.Outbox != NoStore }

func checkOutbox(s *Spec) *Refusal {
	none, same := questions.Answers{KeyOutbox: string(NoStore)}, questions.Answers{KeyOutbox: string(s.Dedupe)}
	switch {
	case s.Processes() && s.Atomic():
		if s.Outbox == s.Dedupe {
			return nil
		}
		return Refuse(same,
			"a processor's outputs can commit together with its effects in %s only through an outbox in that same database", s.Dedupe)
	case !s.HasOutbox():
		return nil
	case s.Semantics == AtMostOnce:
		return Refuse(none, "an outbox may send an event twice, and at-most-once promises no repeats")
	case s.Batches():
		return Refuse(withoutBatches(s, none),
			"an outbox sends its events one by one and may send one twice, outside the Kafka transactions that exactly-once gives a producer")
	case !s.CanSend():
		return Refuse(none, "a consumer sends no events without an output topic, so it has none to put in an outbox")
	case s.Processes():
		return Refuse(none,
			"a processor's outputs go through an outbox only with exactly-once and a SQL store: otherwise the handler has no database transaction for them to join")
	case s.Dedupe.IsSQL() && s.Outbox != s.Dedupe:
		return Refuse(same, "a service has one SQL database, so it cannot dedupe in %s and keep its outbox in %s", s.Dedupe, s.Outbox)
	}
	return nil
}
