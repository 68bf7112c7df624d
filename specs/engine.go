package specs

import (
	"cmp"

	"github.com/kgen/kgen/questions"
)

// Engine says how a module gets the library that the generated code calls.
type Engine string

// The values of --engine.
const (
	EngineCopy   Engine = "copy"
	EngineModule Engine = "module"
)

const (
	// KgenModule is the path of kgen's own Go module.
	KgenModule = "github.com/kgen/kgen"
	// EnginePath is the import path of the engine in that module.
	EnginePath = KgenModule + "/engine"
	// EngineDir is where a module has its copy of the engine.
	EngineDir = "internal/kgen"
)

// KeyEngine is the key of --engine.
const KeyEngine = "engine"

var engineQuestion = question{
	Question: questions.Question{
		Key:     KeyEngine,
		Usage:   "how the Go module gets kgen's engine",
		Help:    "The engine is the library that the generated code calls. All kgen projects in one Go module share it, so they all have the same answer.",
		Default: string(EngineCopy),
		Choices: []questions.Choice{
			{Value: string(EngineCopy), Summary: "as a copy in " + EngineDir},
			{Value: string(EngineModule), Summary: "as a requirement in go.mod, at kgen's own version"},
		},
	},
	store: func(s *Spec, value string) { s.Engine = Engine(value) },
}

// CopiesEngine reports whether the module has a copy of the engine, rather than requiring kgen.
func (s Spec) CopiesEngine() bool { return s.Engine != EngineModule }

// EngineImport is the import path of the folder that holds the engine's packages.
func (s Spec) EngineImport() string {
	if !s.CopiesEngine() {
		return EnginePath
	}
	return cmp.Or(s.HostModule, s.Module) + "/" + EngineDir
}
