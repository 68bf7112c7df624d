package rig

import (
	"slices"
	"strings"

	"github.com/kgen/kgen/specs"
)

// Inputs is for a service that reads several topics, and takes their declared names.
// The first is the rig's Topic. It can be applied to a rig before an Upgrade, too.
func Inputs(declared ...string) Option {
	return func(r *Rig) {
		r.name("KAFKA_TOPIC", r.Topic, declared)
		for _, name := range declared {
			input := r.Input(name)
			r.topics = append(r.topics, input.DeadLetters, input.Positions, input.Topic+"."+r.Group+".ack")
		}
	}
}

// Outputs is for a service that writes several topics. The first is the rig's Output.
func Outputs(declared ...string) Option {
	return func(r *Rig) { r.name("KAFKA_OUTPUT_TOPIC", r.Output, declared) }
}

// name replaces the variable for a single topic with one for each of several.
func (r *Rig) name(single, first string, declared []string) {
	r.env = slices.DeleteFunc(slices.Clone(r.env), func(entry string) bool { return strings.HasPrefix(entry, single+"=") })
	for i, name := range declared {
		if r.named[name] = first; i > 0 {
			r.named[name] += "-" + name
		}
		r.env = append(r.env, specs.TopicVariable(name)+"="+r.named[name])
		r.topics = append(r.topics, r.named[name])
	}
}

// Named returns the name in Kafka of a topic that Inputs or Outputs lists.
func (r *Rig) Named(declared string) string {
	r.t.Helper()
	name, listed := r.named[declared]
	if !listed {
		r.t.Fatalf("the rig has no topic %s: list it in Inputs or Outputs", declared)
	}
	return name
}

// Input returns a view of the rig whose Topic is one of the inputs, to send to that
// and to wait for its commits. Start instances on the rig itself.
func (r *Rig) Input(declared string) *Rig {
	r.t.Helper()
	view := *r
	view.Topic = r.Named(declared)
	view.DeadLetters, view.Positions = view.Topic+"."+r.Group+".dlt", view.Topic+"."+r.Group+".pos"
	return &view
}
