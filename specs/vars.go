package specs

import (
	"github.com/kgen/kgen/internal/yamldoc"
	"github.com/kgen/kgen/questions"
)

// A TeamVar is a question that a team's policy or profile asks, for its templates.
type TeamVar struct {
	Key     string   `yaml:"key" json:"key"`
	Summary string   `yaml:"summary" json:"summary"`
	Default *string  `yaml:"default" json:"default,omitempty"` // nil if it must be given
	Allowed []string `yaml:"allowed" json:"allowed,omitempty"`
	Pattern string   `yaml:"pattern" json:"pattern,omitempty"`

	Place yamldoc.Place `yaml:"-" json:"-"`
}

// AnswerKey returns the var's key in Answers.
func (v TeamVar) AnswerKey() string { return questions.VarKey(v.Key) }
