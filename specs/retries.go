package specs

import (
	"time"

	"github.com/kgen/kgen/questions"
)

// Retry is where a record that keeps failing waits for its next try.
type Retry string

// The values of --retry.
const (
	RetryMemory  Retry = "memory"
	RetryDurable Retry = "durable"
)

// KeyRetry is the key of --retry.
const KeyRetry = "retry"

var retryQuestion = question{
	Question: questions.Question{
		Key:     KeyRetry,
		Usage:   "where an event that keeps failing waits",
		Prompt:  "Where does an event wait while it keeps failing?",
		Help:    "Either way it is retried, and the later events of its key wait for it. In memory it soon holds up other keys too, which suits faults that last seconds or that hit every event. Choose durable if some keys can fail for hours while the rest work, as when one customer's endpoint is down. That takes one more topic.",
		Default: string(RetryMemory),
		Choices: []questions.Choice{
			{Value: string(RetryMemory), Summary: "in memory: a long wait holds up other keys too", Since: questions.RetriesVersion},
			{Value: string(RetryDurable), Summary: "in a retry topic, for hours: other keys go on", Since: questions.RetriesVersion},
		},
		Needs: Condition{KeyRole: consumingRoles},
	},
	store: func(s *Spec, value string) { s.Retry = Retry(value) },
}

// RetriesDurably reports whether a record that keeps failing waits in a retry topic.
func (s Spec) RetriesDurably() bool { return s.Consumes() && s.Retry == RetryDurable }

func checkRetry(s *Spec) *Refusal {
	if !s.RetriesDurably() {
		return nil
	}
	instead := questions.Answers{KeyRetry: string(RetryMemory)}
	switch {
	case s.Semantics == AtMostOnce:
		return Refuse(instead, "at-most-once gives a record one attempt, so it has no retries to make durable")
	case s.Transactional():
		return Refuse(instead,
			"a Kafka transaction commits a record's outputs with its offset, and durable retries commit that offset while the record still waits, so a crash could repeat its outputs; exactly-once with a SQL store can retry durably")
	}
	return nil
}

func checkRetryOrdering(s *Spec) *Refusal {
	if !s.RetriesDurably() || s.Ordering != OrderPartition && s.Ordering != OrderTotal {
		return nil
	}
	instead := questions.Answers{KeyOrdering: string(OrderKey)}
	if s.Given[KeyProfile] != "" && s.Given[KeyRetry] != "" { // the profile may fix the order
		instead = questions.Answers{KeyRetry: string(RetryMemory)}
	}
	return Refuse(instead,
		"durable retries let other keys pass a waiting record, which %s forbids; choose between that order and durable retries", questions.FlagWith(KeyOrdering, string(s.Ordering)))
}

func checkRetryAge(s *Spec) *Refusal {
	age, retention := s.Settings.Retry.MaxAge, s.Settings.Dedupe.Retention
	if !s.RetriesDurably() || !s.KeepsIDs() || age < retention {
		return nil
	}
	instead := questions.Answers{KeyRetention: FormatDuration(int64(2 * age))}
	if s.Given[KeyRetention] != "" && s.Given[keyRetryMaxAge] == "" && retention >= 2*time.Second {
		instead = questions.Answers{keyRetryMaxAge: FormatDuration(int64((retention / 2).Truncate(time.Second)))}
	}
	return Refuse(instead, "%s (%s) must be below %s (%s), or an event's id could expire while a repeat of it waits, and the repeat would take effect",
		keyRetryMaxAge, FormatDuration(int64(age)), KeyRetention, FormatDuration(int64(retention)))
}
