package specs

import (
	"slices"

	"github.com/kgen/kgen/questions"
)

// Ordering says which records are handled one after another.
type Ordering string

// The values of --ordering.
const (
	OrderKey       Ordering = "key"
	OrderNone      Ordering = "none"
	OrderPartition Ordering = "partition"
	OrderTotal     Ordering = "total"
)

// KeyOrdering is the key of --ordering.
const KeyOrdering = "ordering"

var orderingQuestion = question{
	Question: questions.Question{
		Key:     KeyOrdering,
		Usage:   "which events are handled one after another",
		Prompt:  "Which events must stay in order?",
		Help:    "Each event has a key, such as an account number. A topic is split into partitions, and one key always goes to the same one. The less you keep in order, the more can run at once.",
		Default: string(OrderKey),
		Choices: []questions.Choice{
			{Value: string(OrderKey), Summary: "those with the same key, such as one account's"},
			{Value: string(OrderNone), Summary: "no order: any may overtake another"},
			{Value: string(OrderPartition), Summary: "all within each partition (a slice of the topic)"},
			{Value: string(OrderTotal), Summary: "all of them: one at a time, so it cannot scale out"},
		},
		Implied: func(earlier questions.Answers) string {
			if IgnoresKeys(earlier[KeyPartitioner]) {
				return string(OrderNone)
			}
			return ""
		},
	},
	store: func(s *Spec, value string) { s.Ordering = Ordering(value) },
}

// OutputOrdering is the order that the outputs keep. It is the service's, and at
// least by key if any input has an order, since each may write to every output.
func (s Spec) OutputOrdering() Ordering {
	if s.Common.Ordering == OrderNone && slices.ContainsFunc(s.Inputs, func(in Input) bool { return in.Ordering != OrderNone }) {
		return OrderKey
	}
	return s.Common.Ordering
}
