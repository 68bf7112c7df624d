package specs

import "github.com/kgen/kgen/questions"

// Handler says how many records one call of the handler gets.
type Handler string

// The values of --handler.
const (
	HandlerRecord Handler = "record"
	HandlerBatch  Handler = "batch"
)

// KeyHandler is the key of --handler.
const KeyHandler = "handler"

var handlerQuestion = question{
	Question: questions.Question{
		Key:     KeyHandler,
		Usage:   "what one call of the handler gets",
		Prompt:  "Does the handler take one event or many?",
		Help:    "A batch shares one call, and one transaction if there is a database, so that one bulk write can serve hundreds of events. In return, the events of a batch wait for each other, and a failure makes the others run again.",
		Default: string(HandlerRecord),
		Choices: []questions.Choice{
			{Value: string(HandlerRecord), Summary: "one event at a time"},
			{Value: string(HandlerBatch), Summary: "a slice of events, for bulk writes"},
		},
		Needs: Condition{KeyRole: consumingRoles},
	},
	store: func(s *Spec, value string) { s.Handler = Handler(value) },
}

// HandlesBatches reports whether the handler gets a slice of messages.
func (s Spec) HandlesBatches() bool { return s.Consumes() && s.Handler == HandlerBatch }

func checkHandler(s *Spec) *Refusal {
	if !s.HandlesBatches() || !s.Versioned() {
		return nil
	}
	return Refuse(questions.Answers{KeyHandler: string(HandlerRecord)},
		"%s applies or parks each event by itself, so it cannot hand them over in batches", questions.FlagWith(KeyDedupeBy, string(ByVersion)))
}
