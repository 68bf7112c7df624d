package report

import "github.com/kgen/kgen/profiles"

// Explanation is the report of kgen explain.
type Explanation struct {
	header
	Profile   string             `json:"profile"`
	Summary   string             `json:"summary"`
	Answers   profiles.Answers   `json:"answers"`
	Settings  []profiles.Setting `json:"settings"`
	Guarantee profiles.Guarantee `json:"guarantee"`
	Advice    []string           `json:"advice"`

	spec profiles.Spec
}

// Explain returns the explanation of spec.
func Explain(spec profiles.Spec) Explanation {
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
func (e Explanation) Text() string { return e.spec.Explain() }
