package specs

import "github.com/kgen/kgen/questions"

// Spool is where a producer keeps events while Kafka is away.
type Spool string

// The values of --spool.
const (
	NoSpool    Spool = "none"
	DiskSpool  Spool = "disk"
	RedisSpool Spool = "redis"
)

// KeySpool is the key of --spool.
const KeySpool = "spool"

var spoolQuestion = question{
	Question: questions.Question{
		Key:     KeySpool,
		Usage:   "where events wait while Kafka is away",
		Prompt:  "Keep events somewhere while Kafka is away?",
		Help:    "Without a spool, a send ends in an error if Kafka is away for long, and the caller must keep the event. With one, the service stores the event, reports it as spooled, and sends it when Kafka is back.",
		Default: string(NoSpool),
		Choices: []questions.Choice{
			{Value: string(NoSpool), Summary: "no: the caller gets an error"},
			{Value: string(DiskSpool), Summary: "yes: in a folder, on a disk that outlives the process"},
			{Value: string(RedisSpool), Summary: "yes: in Redis, where any instance can send them on"},
		},
		Needs: Condition{KeyRole: {string(RoleBoth), string(RoleProducer)}},
	},
	store: func(s *Spec, value string) { s.Spool = Spool(value) },
}

// HasSpool reports whether events are kept while Kafka is away.
func (s Spec) HasSpool() bool { return s.Spool != NoSpool }

func checkSpool(s *Spec) *Refusal {
	none := questions.Answers{KeySpool: string(NoSpool)}
	switch {
	case !s.HasSpool():
		return nil
	case s.Semantics == AtMostOnce:
		return Refuse(none, "a spool may send an event twice, and at-most-once promises no repeats")
	case s.UsesTransactions():
		return Refuse(withoutBatches(s, none),
			"a spool sends its events later and may send one twice, outside the Kafka transactions that exactly-once gives a producer")
	case len(s.Inputs) > 1:
		return Refuse(none, "a spool holds the events of one topic, and the service writes %d; an outbox can hold those of several", len(s.Inputs))
	}
	return nil
}

func checkSpoolSize(s *Spec) *Refusal {
	least := 2 * s.Settings.Producer.MaxRecordBytes
	if !s.HasSpool() || s.Settings.Spool.MaxBytes >= least {
		return nil
	}
	return Refuse(questions.Answers{keySpoolMaxBytes: formatSize(int64(least))},
		"%s must be at least twice %s, or the largest events may never fit the spool", keySpoolMaxBytes, keyMaxRecordBytes)
}
