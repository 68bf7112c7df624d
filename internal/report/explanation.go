package report

import (
	"github.com/kgen/kgen/explain"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Explanation is the report of kgen explain.
type Explanation struct {
	header
	Profile string            `json:"profile"`
	Summary string            `json:"summary"`
	Answers questions.Answers `json:"answers"`
	Inputs  []Input           `json:"inputs"`
	Outputs []string          `json:"outputs"`
	// OutputAnswers has the format of each output.
	OutputAnswers map[string]questions.Answers `json:"output_answers,omitempty"`
	Settings      []specs.Setting              `json:"settings"`
	Guarantee     specs.Guarantee              `json:"guarantee"`
	Advice        []string                     `json:"advice"`

	spec specs.Spec
}

// Input is a topic that --topic names, with the answers that apply to it.
type Input struct {
	Topic           string            `json:"topic"`
	Answers         questions.Answers `json:"answers"`
	DeadLetterTopic string            `json:"dead_letter_topic,omitempty"`
}

func inputsOf(spec specs.Spec) (inputs []Input) {
	for _, in := range spec.Inputs {
		all, own := in.Answers(), questions.Answers{}
		for _, q := range specs.Form().InputQuestions() {
			if all[q.Key] != "" && q.Applies(spec.Resolved) {
				own[q.Key] = all[q.Key]
			}
		}
		inputs = append(inputs, Input{in.Topic, own, in.DeadLetterTopic})
	}
	return inputs
}

// Explain returns the explanation of spec.
func Explain(spec specs.Spec) Explanation {
	formats := map[string]questions.Answers{}
	for _, topic := range spec.Outputs {
		formats[topic] = spec.OutputAnswers(topic)
	}
	return Explanation{
		OutputAnswers: formats,
		header:        header{jsonVersion},
		Profile:       spec.Profile,
		Summary:       spec.Summary,
		Answers:       spec.Resolved,
		Inputs:        inputsOf(spec),
		Outputs:       append([]string{}, spec.Outputs...),
		Settings:      spec.Applied,
		Guarantee:     spec.Guarantee,
		Advice:        spec.Advice,
		spec:          spec,
	}
}

// Text implements Report.
func (e Explanation) Text() string { return explain.Guarantee(e.spec) }
