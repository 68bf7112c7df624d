// Package specs defines the Spec: a team's answers with every default filled
// in, which is all that rendering needs.
//
// Each feature has a file with its question, its values, its methods of Spec
// and the rules that refuse what cannot work with it. The feature's lines of
// the guarantee are in a YAML file beside it. form.go lists them all.
package specs

import (
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/deadletter"
	"github.com/kgen/kgen/engine/topics"
	"github.com/kgen/kgen/internal/yamldoc"
	"github.com/kgen/kgen/questions"
)

// Spec is everything that rendering needs: the answers with every default
// filled in, and the settings and guarantee of the profile that they select.
type Spec struct {
	Profile   string
	Summary   string   // the profile's, in one line
	Ancestors []string // the profiles that it extends, directly or not

	KgenSource string // the git URL of the team's copy of kgen, if its policy gives one

	Layout     Layout
	Module     string
	HostModule string // the Go module around the project, if it has no go.mod of its own
	Engine     Engine
	Name       string
	EnvPrefix  string // empty, or ends in _
	Group      string // empty for a producer

	Inputs  []Input  // at least one
	Outputs []string // a processor has at least one, and a consumer may have some
	// Common has the answers of the whole service, which each of several inputs may
	// override. With one input, it is that input.
	Common Input

	// Schemas is nil until the generator has read the schema files, and in a service without any.
	Schemas *Schemas

	// These are the first input's, and the first output.
	Topic           string
	Codec           Codec
	IDFrom          string
	Ordering        Ordering
	OnFailure       OnFailure
	DeadLetterTopic string // empty unless DeadLetters
	PositionsTopic  string // empty unless the service reads a topic and has no store
	RetryTopic      string // empty unless RetriesDurably
	OutputTopic     string

	DeadLetterPattern deadletter.Pattern

	Semantics   Semantics
	Dedupe      Store
	DedupeBy    DedupeBy
	Outbox      Store
	Role        Role
	Handler     Handler
	Retry       Retry
	SQLAPI      SQLAPI
	Balancer    Balancer
	Start       string // "earliest", "latest" or an RFC 3339 time in UTC
	Delay       time.Duration
	Spool       Spool
	Partitioner string // key, round-robin, random or custom
	Compression string
	KeyHash     string
	Tracing     Tracing
	Deploy      Deploy

	Settings  Settings
	Guarantee Guarantee
	Brief     Guarantee // the lines of Guarantee that matter most
	Advice    []string  // well-known advice that the service departs from

	Given    questions.Answers // the explicit answers and settings
	Resolved questions.Answers // every answer that applies, without the settings
	Applied  []Setting         // the settings that apply, each with its reason
	Files    []TeamFile        // of the team's policy and profile

	TeamVars []TeamVar         // what they ask
	Vars     map[string]string // the answers to that, by key

	outputFormats    map[string]Format
	outputRetentions map[string]topics.Retention
	focus            *Input // what For was given
}

// Recorded returns what kgen.yaml holds: the explicit answers, and the names
// that must never drift. Defaults are left out, so that a raised one reaches
// every project.
func (s Spec) Recorded() questions.Answers {
	recorded := s.Given.With(nil)
	for _, q := range allQuestions {
		if value, ok := s.Resolved[q.Key]; ok && q.Pinned {
			recorded[q.Key] = value
		}
	}
	// An input's envelope may imply another source of ids than the service's, which is now pinned.
	for i := range s.Inputs {
		if in := &s.Inputs[i]; in.IDFrom != recorded[KeyIDFrom] {
			recorded[questions.InputKey(in.Topic, KeyIDFrom)] = in.IDFrom
		}
	}
	return recorded
}

// Setting is the value that a setting has in a service, and why.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Source string `json:"source"` // "default", "policy", "set" or a profile's name
}

// Guarantee is what a service promises, in plain sentences.
type Guarantee struct {
	Promises []string `json:"promises"`
	Limits   []string `json:"limits"`
}

// A TeamFile is a file that a team's profile or policy adds to a project, puts in
// place of one of kgen's templates, or leaves out.
type TeamFile struct {
	Path       string    `yaml:"path"`     // in the project; it may be a template too
	Template   string    `yaml:"template"` // in the folder of profiles
	Owner      string    `yaml:"owner"`    // empty for the default
	When       Condition `yaml:"when"`
	Omit       bool      `yaml:"omit"`
	Executable *bool     `yaml:"executable"` // the template's own run bit, unless it is written

	Text []byte `yaml:"-"` // of the template
	// Inherited is whether an earlier entry has a template for the same path.
	Inherited bool          `yaml:"-"`
	Place     yamldoc.Place `yaml:"-"`
}

// HasTemplatePath reports whether the path must be rendered.
func (f TeamFile) HasTemplatePath() bool { return strings.Contains(f.Path, "{{") }

// Keeps reports whether the team's policy and profile let a project have one of kgen's shared files.
func (s Spec) Keeps(path string) bool {
	return !slices.ContainsFunc(s.Files, func(f TeamFile) bool { return f.Omit && f.Path == path })
}
