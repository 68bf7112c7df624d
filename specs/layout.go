package specs

import (
	"go/token"
	"strings"

	"github.com/kgen/kgen/questions"
)

// Layout is what kgen generates: a whole service, or a part of one.
type Layout string

// The layouts.
const (
	LayoutService Layout = "service"
	LayoutPackage Layout = "package"
)

// KeyLayout is the key of --layout.
const KeyLayout = "layout"

var layoutQuestion = question{
	Question: questions.Question{
		Key:     KeyLayout,
		Usage:   "a whole service, or a package for the module that DIR is in",
		Prompt:  "You are inside a Go module. What shall kgen write?",
		Help:    "A package has the same guarantee as a service, but no main, Makefile or starter: your code calls it. Its requirements are added to the module's go.mod.",
		Default: string(LayoutService),
		Choices: []questions.Choice{
			{Value: string(LayoutService), Summary: "a new service, with a module of its own"},
			{Value: string(LayoutPackage), Summary: "a package for this module's own program"},
		},
	},
	store: func(s *Spec, value string) { s.Layout = Layout(value) },
}

// IsPackage reports whether the project is a package inside another module.
// Its Module is then the package's import path.
func (s Spec) IsPackage() bool { return s.Layout == LayoutPackage }

// Package is the name of the Go package that has New and ConfigFromEnv.
func (s Spec) Package() string {
	if !s.IsPackage() {
		return "kafka"
	}
	name := strings.NewReplacer("-", "", "_", "").Replace(s.Name)
	if token.IsKeyword(name) || name == "main" || name == "init" {
		return name + "events"
	}
	return name
}

// WiringImport is the import path of that package.
func (s Spec) WiringImport() string {
	if s.IsPackage() {
		return s.Module
	}
	return s.Module + "/internal/kafka"
}
