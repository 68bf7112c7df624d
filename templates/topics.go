package templates

import (
	"fmt"

	"github.com/kgen/kgen/specs"
)

// NamedTopic is a topic of a service that has several.
type NamedTopic struct {
	Name     string
	Constant string // in the wiring
	Variable string // that renames it, with any prefix
	IsOutput bool
}

// NamedTopics returns the inputs, and then the outputs.
func (d Data) NamedTopics() (topics []NamedTopic) {
	taken := make(map[string]bool)
	for i, name := range append(d.InputTopics(), d.Outputs...) {
		constant := "Topic" + specs.GoName(name)
		for n := 2; taken[constant]; n++ { // as for orders_2 and orders2
			constant = fmt.Sprint("Topic", specs.GoName(name), "No", n)
		}
		taken[constant] = true
		topics = append(topics, NamedTopic{name, constant, d.Var(specs.TopicVariable(name)), i >= len(d.Inputs)})
	}
	return topics
}

// SecondOutput is for an example of Event.Topic.
func (d Data) SecondOutput() NamedTopic { return d.NamedTopics()[len(d.Inputs)+1] }

// SeveralInputs reports whether the service has more than one input.
func (d Data) SeveralInputs() bool { return len(d.Inputs) > 1 }

// DeadLetterTopics returns that of each input.
func (d Data) DeadLetterTopics() (names []string) {
	for _, in := range d.Inputs {
		names = append(names, in.DeadLetterTopic)
	}
	return names
}

// RetryTopics returns that of each input.
func (d Data) RetryTopics() (names []string) {
	for _, in := range d.Inputs {
		names = append(names, in.RetryTopic)
	}
	return names
}

// Destinations returns the topics that the service's code may write, the default first.
func (d Data) Destinations() []string {
	if d.Produces() {
		return d.InputTopics()
	}
	return d.Outputs
}
