package regen

import (
	"bytes"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// planModule merges go.mod and go.sum.
func (p *planner) planModule() error {
	if p.Spec.IsPackage() {
		return p.planHost()
	}
	mod, sum := *p.files.Find(generator.GoMod), *p.files.Find(generator.GoSum)
	locked := p.project.Lock.Files[mod.Path]
	theirMod, err := p.read(mod.Path)
	if err != nil {
		return err
	}
	if theirMod == nil {
		// The project may have become a part of a larger module.
		if locked.Hash != generator.Hash(mod.Content) {
			p.note("go.mod stays deleted, but what the service requires has changed: run go mod tidy.")
		}
		return nil
	}
	theirSum, err := p.read(sum.Path)
	if err != nil {
		return err
	}
	base, err := p.base(locked)
	if err != nil {
		return err
	}
	yours := merge.Module{Sum: merge.Plain(theirSum)}
	if yours.Mod, err = p.renameModule(merge.Plain(theirMod)); err != nil {
		return err
	}
	imports := sync.OnceValue(p.teamImports)
	merged, unneeded, err := merge.Modules(base, yours, merge.Module{Mod: mod.Content, Sum: sum.Content}, func(module string) bool {
		return slices.ContainsFunc(imports(), func(path string) bool { return within(path, module) })
	})
	if err != nil {
		return err
	}
	p.adviseTidy(unneeded)
	p.checkVendor(p.Dir, merged.Mod)
	p.write(mod, Merge, theirMod, merged.Mod)
	p.write(sum, Merge, theirSum, merged.Sum)
	return nil
}

func (p *planner) planHost() error {
	base, err := p.base(p.project.Lock.Files[generator.GoMod])
	if err != nil {
		return err
	}
	if p.Host, err = generator.FindHost(p.Dir); err != nil {
		return err
	}
	var unneeded []string
	p.HostEdits, unneeded, err = p.Host.Edits(base, p.files)
	if err != nil {
		return err
	}
	p.adviseTidy(unneeded)
	mod, err := generator.ReadFile(p.Host.Dir, generator.GoMod)
	for _, e := range p.HostEdits {
		if e.Name == generator.GoMod {
			mod = e.After
		}
	}
	p.checkVendor(p.Host.Dir, merge.Plain(mod))
	return err
}

// checkVendor compares a module's vendor folder, if it has one, with its go.mod.
func (p *planner) checkVendor(dir string, mod []byte) {
	listed, err := generator.ReadFile(dir, "vendor/modules.txt")
	if err != nil {
		return
	}
	file, err := modfile.Parse(generator.GoMod, mod, nil)
	if err != nil {
		return // the merge has reported it
	}
	lacking := slices.ContainsFunc(file.Require, func(r *modfile.Require) bool {
		return !bytes.Contains(listed, []byte("# "+r.Mod.Path+" "+r.Mod.Version))
	})
	if lacking || bytes.Count(listed, []byte("## explicit")) > len(file.Require) {
		p.problem(Vendor, "", "The vendor folder does not match go.mod: run go mod vendor.")
	}
}

func (p *planner) adviseTidy(unneeded []string) {
	if len(unneeded) > 0 {
		p.note("kgen's code no longer needs %s: run go mod tidy.", strings.Join(unneeded, ", "))
	}
}

// renameModule follows a change of the module's path in the answers.
func (p *planner) renameModule(text []byte) ([]byte, error) {
	file, err := modfile.Parse(generator.GoMod, text, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: mend it, and run this again", err)
	}
	switch declared := modfile.ModulePath(text); declared {
	case p.Spec.Module:
		return text, nil
	case p.project.Lock.Answers[specs.KeyModule]:
		err = file.AddModuleStmt(p.Spec.Module)
		return modfile.Format(file.Syntax), err
	default:
		return nil, fmt.Errorf("go.mod declares the module %q, and %s has %s: make them agree, as with kgen regen --module", declared, questions.AnswersFileName, p.Spec.Module)
	}
}

func within(path, parent string) bool { return strings.HasPrefix(path+"/", parent+"/") }

// teamImports returns what the Go files that are not kgen's import.
func (p *planner) teamImports() (imports []string) {
	// A file that cannot be read is no part of a build either.
	_ = fs.WalkDir(os.DirFS(p.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && ignoredByGo(entry.Name()) {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || p.isKgens(name) {
			return nil
		}
		text, _ := p.read(name)
		if file, err := parser.ParseFile(token.NewFileSet(), name, string(text), parser.ImportsOnly); err == nil {
			for _, spec := range file.Imports {
				imports = append(imports, importPath(spec))
			}
		}
		return nil
	})
	return imports
}

func ignoredByGo(folder string) bool {
	return folder[0] == '.' || folder[0] == '_' || folder == "testdata" || folder == "vendor"
}
