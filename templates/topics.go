package templates

import "github.com/kgen/kgen/specs"

// NamedTopic is a topic of a service that has several.
type NamedTopic struct {
	Name     string
	Constant string // in the wiring
	Variable string // that renames it, with any prefix
	IsOutput bool
}

// NamedTopics returns the inputs, and then the outputs.
func (d Data) NamedTopics() (topics []NamedTopic) {
	var constants []string
	for i, name := range append(d.InputTopics(), d.Outputs...) {
		constant := claim(&constants, "Topic"+specs.GoName(name), "Topic")
		topics = append(topics, NamedTopic{name, constant, d.Var(specs.TopicVariable(name)), i >= len(d.Inputs)})
	}
	return topics
}

// SecondOutput is for an example of Event.Topic.
func (d Data) SecondOutput() NamedTopic { return d.NamedTopics()[len(d.Inputs)+1] }

// InputTopics returns the names of the inputs.
func (d Data) InputTopics() (names []string) {
	for _, in := range d.Inputs {
		names = append(names, in.Topic)
	}
	return names
}

// SeveralInputs reports whether the service has more than one input.
func (d Data) SeveralInputs() bool { return len(d.Inputs) > 1 }

// DeadLetterTopics returns that of each input.
func (d Data) DeadLetterTopics() (names []string) {
	for _, in := range d.Inputs {
		names = append(names, in.DeadLetterTopic)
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
