package report

import (
	"github.com/kgen/kgen/explain"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Explanation is the report of kgen explain.
type Explanation struct {
	header
	Profile   string            `json:"profile"`
	Summary   string            `json:"summary"`
	Answers   questions.Answers `json:"answers"`
	Settings  []specs.Setting   `json:"settings"`
	Guarantee specs.Guarantee   `json:"guarantee"`
	Advice    []string          `json:"advice"`

	spec specs.Spec
}

// Explain returns the explanation of spec.
func Explain(spec specs.Spec) Explanation {
	return Explanation{
		header:    header{jsonVersion},
		Profile:   spec.Profile,
		Summary:   spec.Summary,
		Answers:   spec.Resolved,
		Settings:  spec.Applied,
		Guarantee: spec.Guarantee,
		Advice:    spec.Advice,
		spec:      spec,
	}
}

// Text implements Report.
func (e Explanation) Text() string { return explain.Guarantee(e.spec) }
