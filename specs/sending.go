package specs

import "github.com/kgen/kgen/questions"

// KeyCompression is the key of --compression.
const KeyCompression = "compression"

var compressionQuestion = question{
	Question: questions.Question{
		Key:     KeyCompression,
		Usage:   "how events and dead letters are compressed",
		Prompt:  "How are events and dead letters compressed?",
		Help:    "Events are compressed in batches, on the network and on the brokers' disks. Readers need no setting for it.",
		Default: "lz4",
		Choices: []questions.Choice{
			{Value: "lz4", Summary: "fast, and saves a fair amount"},
			{Value: "zstd", Summary: "smaller, for more processor time"},
			{Value: "snappy", Summary: "much like lz4"},
			{Value: "gzip", Summary: "small but slow; every client reads it"},
			{Value: "none", Summary: "for values that are compressed already"},
		},
	},
	store: func(s *Spec, value string) { s.Compression = value },
}

func checkCompression(s *Spec) *Refusal {
	if s.Given[KeyCompression] == "" || s.CanSend() || s.DeadLetters() {
		return nil
	}
	return Refuse(questions.Answers{KeyCompression: ""}, "%s is about events and dead letters, and an at-most-once consumer sends none", questions.Flag(KeyCompression))
}

func checkAcks(s *Spec) *Refusal {
	acks := s.Settings.Producer.Acks
	if acks == acksAll || s.Semantics == AtMostOnce {
		return nil
	}
	return Refuse(questions.Answers{keyAcks: acksAll},
		"%s must be all: %s promises no loss, and with %s a leader's death loses events that were reported as acknowledged", keyAcks, s.Semantics, acks)
}

func checkIdempotence(s *Spec) *Refusal {
	if s.Settings.Producer.Idempotent || !s.UsesTransactions() {
		return nil
	}
	return Refuse(questions.Answers{keyIdempotent: "true"}, "%s must be true: Kafka has no transactions without idempotence", keyIdempotent)
}
