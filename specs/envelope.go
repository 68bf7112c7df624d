package specs

import "github.com/kgen/kgen/questions"

// Envelope is what a topic's records have around their data.
type Envelope string

// The values of --envelope. Both kinds of CloudEvents read both modes.
const (
	NoEnvelope            Envelope = "none"
	CloudEvents           Envelope = "cloudevents"
	CloudEventsStructured Envelope = "cloudevents-structured"
)

// Where an event in an envelope has its id and its type, in either mode.
const (
	EnvelopeIDFrom   = IDHeader + ":ce_id"
	EnvelopeTypeFrom = IDHeader + ":ce_type"
)

// KeyEnvelope is the key of --envelope.
const KeyEnvelope = "envelope"

var envelopeQuestion = question{
	Question: questions.Question{
		Key:     KeyEnvelope,
		Usage:   "what a record has around its data",
		Help:    "A CloudEvent has an id, a source and a type beside its data. The service reads both modes, whichever it writes.",
		Default: string(NoEnvelope),
		Since:   questions.SchemasVersion,
		Choices: []questions.Choice{
			{Value: string(NoEnvelope), Summary: "a record's value is just the data"},
			{Value: string(CloudEvents), Summary: "CloudEvents, written in binary mode: attributes in headers"},
			{Value: string(CloudEventsStructured), Summary: "CloudEvents, written in structured mode: all in one JSON value"},
		},
	},
}

func (e Envelope) wraps() bool { return e == CloudEvents || e == CloudEventsStructured }

func checkEnvelope(s *Spec) *Refusal {
	if !s.input().HasEnvelope() || s.IDFrom != DefaultIDFrom {
		return nil
	}
	return Refuse(questions.Answers{KeyIDFrom: EnvelopeIDFrom}, "a CloudEvent has its id in %s, not in %s", EnvelopeIDFrom, DefaultIDFrom)
}
