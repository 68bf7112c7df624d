package fleet

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/regen"
	"github.com/kgen/kgen/specs"
)

// A Project is described by its lock, since the code that runs was generated from that,
// whatever kgen.yaml or the profiles say by now.
type Project struct {
	Dir   string
	Check regen.Result
	// Err says why the project's topics are unknown, or their schemas.
	Err error

	Lock           *generator.Lock // without its files and settings; nil if it cannot be read
	Spec           specs.Spec      // without its schemas
	EngineVersion  string
	ProfilesCommit string // if its profiles are from git

	module string // the root of its Go module
	ends   []end
}

func readProject(dir string, schemas *schemaSet) Project {
	p := Project{Dir: dir}
	lock, err := generator.ReadLock(dir)
	if err != nil {
		p.Err = err
		return p
	}
	spec, err := restore(lock)
	if err != nil {
		p.Err = fmt.Errorf("%s is damaged (%w): restore it from version control", filepath.Join(dir, filepath.FromSlash(generator.LockPath)), err)
		return p
	}
	lock.Files, lock.Settings = nil, nil
	p.Lock, p.Spec, p.module = &lock, spec, generator.HostOf(dir).Dir
	if p.EngineVersion = lock.Kgen; !spec.CopiesEngine() {
		mod, _ := generator.ReadFile(p.module, generator.GoMod) // the check reports that it is missing
		p.EngineVersion = generator.RequiredKgen(mod)
	}
	if spec, p.Err = generator.WithRecordedSchemas(dir, spec); p.Err != nil {
		spec = p.Spec
	}
	p.ends = endsOf(dir, spec, schemas)
	return p
}

// restore returns the spec that a lock records. It needs no profiles.
func restore(lock generator.Lock) (specs.Spec, error) {
	answers, err := specs.Form().Canonical(lock.Resolved())
	if err != nil {
		return specs.Spec{}, err
	}
	if answers[specs.KeyTopic] == "" || answers[specs.KeySemantics] == "" {
		return specs.Spec{}, errors.New("it has no topic, or no semantics")
	}
	spec := specs.Restore(answers)
	spec.Profile = answers[specs.KeyProfile]
	for key, value := range lock.Settings {
		field, known := specs.FieldFor(key)
		if !known {
			continue
		}
		n, err := field.Parse(value)
		if err != nil {
			return specs.Spec{}, fmt.Errorf("%s: %w", key, err)
		}
		field.Store(&spec.Settings, n)
	}
	return spec, nil
}
