package templates

import (
	"fmt"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/topics"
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
func (d Data) NamedTopics() (named []NamedTopic) {
	for i, name := range d.Topics() {
		named = append(named, NamedTopic{name, "Topic" + specs.GoName(name), d.Var(specs.TopicVariable(name)), i >= len(d.Inputs)})
	}
	return named
}

// Setting is a variable that a deployment sets.
type Setting struct{ Variable, Value string }

// InputSettings returns the variable that names each input.
func (d Data) InputSettings() []Setting { return d.TopicSettings()[:len(d.Inputs)] }

// TopicSettings returns the variable that names each input, and then each output.
func (d Data) TopicSettings() (settings []Setting) {
	for _, topic := range d.NamedTopics() {
		switch {
		case d.SeveralTopics():
		case topic.IsOutput:
			topic.Variable = "KAFKA_OUTPUT_TOPIC"
		default:
			topic.Variable = "KAFKA_TOPIC"
		}
		settings = append(settings, Setting{topic.Variable, topic.Name})
	}
	return settings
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

// TopicRetention is an entry of the engine's Topics.Retention.
type TopicRetention struct {
	Topic  string
	Fields string // of a topics.Retention, in Go
}

// Retentions returns an entry for each topic that does not leave its retention to the cluster.
func (d Data) Retentions() (all []TopicRetention) {
	const day = 24 * time.Hour
	cleanups := map[topics.Cleanup]string{topics.CleanupDelete: "Delete", topics.CleanupCompact: "Compact", topics.CleanupBoth: "Both"}
	for _, topic := range d.Topics() {
		r := d.RetentionOf(topic)
		if !r.Stated() {
			continue
		}
		fields := []string{"Cleanup: topics.Cleanup" + cleanups[r.Policy()]}
		switch {
		case r.Time == 0:
		case r.Time == topics.Forever:
			fields = append(fields, "Time: topics.Forever")
		case r.Time%day == 0:
			fields = append(fields, fmt.Sprintf("Time: %d * 24 * time.Hour", r.Time/day))
		case r.Time%time.Hour == 0:
			fields = append(fields, fmt.Sprintf("Time: %d * time.Hour", r.Time/time.Hour))
		default:
			fields = append(fields, fmt.Sprintf("Time: %d * time.Millisecond", r.Time.Milliseconds()))
		}
		all = append(all, TopicRetention{topic, strings.Join(fields, ", ")})
	}
	return all
}
