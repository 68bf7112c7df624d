// Package scratch gives each of a service's topics a name for one run, so that the
// run touches none of the team's.
package scratch

import (
	"slices"
	"strconv"

	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/positions"
	"github.com/kgen/kgen/engine/retry"
	"github.com/kgen/kgen/specs"
)

// Topic stands in for one of the service's topics.
type Topic struct {
	Declared string // the name in kgen.yaml
	Name     string // the name in Kafka
	// Index numbers the topics that have a workload. See probe.Place.
	Index int
	// Read says that the service reads the topic, and Sent that its own code sends there.
	Read, Sent bool
	// Spec is the service as if it had only this topic, with this topic's answers.
	Spec  specs.Spec
	Input specs.Input // zero for an output
}

// Topics are all that a run makes in Kafka.
type Topics struct {
	Group string
	// Loaded are the topics that have a workload: the inputs, and then the outputs
	// of a consumer, which sends to them.
	Loaded []Topic
	// Results are the outputs of a processor.
	Results []Topic

	spec specs.Spec
}

// Sends reports whether a run has the service send events that come from no handler.
func Sends(spec specs.Spec) bool {
	return spec.Produces() || !spec.Processes() && len(spec.Outputs) > 0
}

// Name returns the topics of the run with that name.
func Name(spec specs.Spec, run string) Topics {
	all := Topics{Group: run, spec: spec}
	for i, in := range spec.Inputs {
		t := Topic{Declared: in.Topic, Name: run, Index: i, Read: spec.Consumes(), Sent: spec.Produces(), Spec: spec.For(in), Input: in}
		if len(spec.Inputs) > 1 {
			t.Name += ".in" + strconv.Itoa(i+1)
		}
		all.Loaded = append(all.Loaded, t)
	}
	for i, output := range spec.Outputs {
		t := Topic{Declared: output, Name: run + ".out", Spec: spec.For(spec.Common)}
		if len(spec.Outputs) > 1 {
			t.Name += strconv.Itoa(i + 1)
		}
		if spec.Processes() {
			all.Results = append(all.Results, t)
			continue
		}
		t.Index, t.Sent, t.Spec.IDFrom = len(all.Loaded), true, specs.IDHeader+":id"
		// Outputs keep the order of each key unless no input has an order.
		if slices.ContainsFunc(spec.Inputs, func(in specs.Input) bool { return in.Ordering != specs.OrderNone }) {
			t.Spec.Ordering = specs.OrderKey
		}
		all.Loaded = append(all.Loaded, t)
	}
	return all
}

// Inputs returns the topics that the service reads.
func (all Topics) Inputs() []Topic {
	return slices.DeleteFunc(slices.Clone(all.Loaded), func(t Topic) bool { return !t.Read })
}

// Letters names the dead-letter topic of an input.
func (all Topics) Letters(input Topic) string {
	return all.spec.DeadLetterPattern.Topic(input.Name, all.Group)
}

// Retries names the retry topic of an input.
func (all Topics) Retries(input Topic) string { return retry.TopicName(input.Name, all.Group) }

// Names lists every topic that the service creates.
func (all Topics) Names() (names []string) {
	for _, t := range slices.Concat(all.Loaded, all.Results) {
		names = append(names, t.Name)
		if t.Read && !all.spec.HasStore() {
			names = append(names, positions.Topic(t.Name, all.Group))
		}
		if t.Read && all.spec.DeadLetters() {
			names = append(names, all.Letters(t), deadletter.ReceiptsTopic(t.Name, all.Group))
		}
		if t.Read && all.spec.RetriesDurably() {
			names = append(names, all.Retries(t))
		}
	}
	return names
}

// Variables returns the environment variables that lead the service to these
// topics, without the project's prefix.
func (all Topics) Variables() map[string]string {
	vars := map[string]string{"KAFKA_GROUP": all.Group}
	topics := slices.Concat(all.Loaded, all.Results)
	inputs, outputs := topics[:len(all.spec.Inputs)], topics[len(all.spec.Inputs):]
	set := func(topics []Topic, single, name string) {
		if len(topics) <= 1 {
			vars[single] = name
			return
		}
		for _, t := range topics {
			vars[specs.TopicVariable(t.Declared)] = t.Name
		}
	}
	set(inputs, "KAFKA_TOPIC", all.Group)
	set(outputs, "KAFKA_OUTPUT_TOPIC", all.Group+".out")
	return vars
}
