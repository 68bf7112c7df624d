package specs

import "github.com/kgen/kgen/questions"

// Semantics is the delivery guarantee that a team asks for.
type Semantics string

// The values of --semantics.
const (
	AtMostOnce  Semantics = "at-most-once"
	AtLeastOnce Semantics = "at-least-once"
	ExactlyOnce Semantics = "exactly-once"
)

// KeySemantics is the key of --semantics.
const KeySemantics = "semantics"

var semanticsQuestion = question{
	Question: questions.Question{
		Key:    KeySemantics,
		Usage:  "what a crash may do (required, unless --profile is given)",
		Prompt: "What may a crash do?",
		Help:   "A service can die between doing the work for an event and noting that it is done. Choose at-least-once if doing the work twice is harmless, or need only be rare (such as an email), exactly-once for money or counts kept in a database or in Kafka, and at-most-once if a repeat is worse than a loss.",
		Choices: []questions.Choice{
			{Value: string(AtLeastOnce), Summary: "a crash loses nothing, but may repeat some events"},
			{Value: string(ExactlyOnce), Summary: "a crash neither loses nor repeats an event's effect"},
			{Value: string(AtMostOnce), Summary: "a crash repeats nothing, but may lose some events"},
		},
	},
	store:  func(s *Spec, value string) { s.Semantics = Semantics(value) },
	reword: rewordSemantics,
}

func rewordSemantics(q *questions.Question, s *Spec) {
	if !s.Consumes() {
		q.Help = "A service can die before it learns whether Kafka has an event. Choose at-least-once if you will send it again, and at-most-once if a repeat is worse than a loss. Choose exactly-once if several events must appear together or not at all, such as both sides of a transfer; a batch that you send again can still be stored twice."
		summarize(q, string(AtLeastOnce), "after a crash you resend: no loss, but maybe repeats")
		summarize(q, string(ExactlyOnce), "send events in batches: readers see all of one, or none")
		summarize(q, string(AtMostOnce), "after a crash you don't resend: no repeats, maybe losses")
	}
}

// Transactional reports whether outputs and offsets share a Kafka transaction.
func (s Spec) Transactional() bool {
	return s.Semantics == ExactlyOnce && !s.HasStore() && s.Consumes()
}

// Batches reports whether the service is a producer of atomic batches.
func (s Spec) Batches() bool { return s.Semantics == ExactlyOnce && !s.Consumes() }

// UsesTransactions reports whether the service opens Kafka transactions.
func (s Spec) UsesTransactions() bool { return s.Transactional() || s.Batches() }

func checkExactlyOnce(s *Spec) *Refusal {
	switch {
	case s.Semantics != ExactlyOnce || s.Batches():
		return nil
	case s.Processes() && s.HasRedis():
		return Refuse(questions.Answers{KeyDedupe: string(sqlStoreFor(s.Given))},
			"a processor's outputs cannot commit together with its effects in Redis, so a crash between the two would lose or repeat them; a SQL store takes both, through its outbox")
	case !s.Processes() && !s.HasStore():
		instead := questions.Answers{KeyDedupe: string(sqlStoreFor(s.Given))}
		if s.Given[KeyRole] == "" && !wantsStore(s.Given) && !s.HasSpool() {
			instead = questions.Answers{KeyRole: string(RoleProcessor)}
		}
		return Refuse(instead,
			"exactly-once without a database covers only what a processor writes to Kafka, or a producer's batches; any other effect needs a store that commits it with the event's id")
	}
	return nil
}

// withoutBatches returns the repair for an answer that atomic batches rule
// out. The answer is kept unless the profile is named, which fixes the
// semantics: then it is dropped.
func withoutBatches(s *Spec, drop questions.Answers) questions.Answers {
	if s.Given[KeyProfile] != "" {
		return drop
	}
	return questions.Answers{KeySemantics: string(AtLeastOnce)}
}

func checkTransaction(s *Spec) *Refusal {
	least := 2 * s.Settings.Consumer.CommitInterval
	if !s.Transactional() || s.Settings.Transaction.Timeout >= least {
		return nil
	}
	return Refuse(questions.Answers{keyTransactionTimeout: FormatDuration(int64(least))},
		"%s must be at least twice %s, or the broker aborts transactions before they commit", keyTransactionTimeout, keyCommitInterval)
}
