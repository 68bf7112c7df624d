// Package templates holds what a project is made from, and chooses the parts
// that a spec needs.
package templates

import "github.com/kgen/kgen/specs"

// KafkaDir is where a service has the package that wires the engine up.
const KafkaDir = "internal/kafka"

// Owner says who may change a file of a project.
type Owner string

const (
	// Kgen files are replaced when the project is generated again.
	Kgen Owner = "kgen"
	// Team files are written once.
	Team Owner = "team"
	// Shared files are the team's to edit, and have a merge base.
	Shared Owner = "shared"
)

// Kind says how a source becomes a file.
type Kind int

const (
	// Template is a text/template that is executed with the spec.
	Template Kind = iota
	// Verbatim is copied as it is.
	Verbatim
)

// Source is the origin of one file of a project.
type Source struct {
	Path  string // in the project, with forward slashes
	Owner Owner
	Kind  Kind
	Text  []byte

	route Route // that a file of the starter is for
}

// Data returns what the source's template is executed with. A file of the starter sees
// the answers of its own route's input.
func (s Source) Data(spec specs.Spec) Data {
	if in := s.route.Input; in.Topic != "" {
		spec = spec.For(in)
	}
	return Data{spec, s.route}
}
