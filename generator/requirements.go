package generator

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// checkModule refuses a module path that would stand in for a dependency.
func checkModule(module string, goMod *File) error {
	if goMod == nil {
		return nil
	}
	file, err := modfile.ParseLax(goMod.Path, goMod.Content, nil)
	if err != nil {
		return fmt.Errorf("render %w", err)
	}
	for _, dependency := range file.Require {
		// Case is ignored, as go build ignores it when it looks for collisions.
		if dep := dependency.Mod.Path; strings.HasPrefix(strings.ToLower(module)+"/", strings.ToLower(dep)+"/") {
			return fmt.Errorf("--module: %s belongs to %s, which the service depends on: use a path of your own", module, dep)
		}
	}
	return nil
}

// editModule changes a rendered go.mod.
func editModule(mod *File, edit func(*modfile.File) error) error {
	file, err := modfile.Parse(mod.Path, mod.Content, nil)
	if err != nil {
		return fmt.Errorf("render %w", err)
	}
	if err := edit(file); err != nil {
		return fmt.Errorf("render %s: %w", mod.Path, err)
	}
	file.Cleanup()
	mod.Content = modfile.Format(file.Syntax)
	return nil
}

// addExtras adds what the codecs and the tracing of spec require to go.mod and go.sum.
func addExtras(spec specs.Spec, files Files) error {
	additions, err := templates.ModuleAdditions(spec)
	if err != nil {
		return err
	}
	for _, addition := range additions {
		merged, _, err := merge.Modules(nil, files.Module(), merge.Module(addition), nil)
		if err != nil {
			return fmt.Errorf("render %w", err)
		}
		files.Find(GoMod).Content, files.Find(GoSum).Content = merged.Mod, merge.Sums(merged.Sum, addition.Sum)
	}
	for _, module := range templates.ImpliedModules(spec) {
		if err := editModule(files.Find(GoMod), func(file *modfile.File) error { return file.DropRequire(module) }); err != nil {
			return err
		}
	}
	return nil
}

// markIndirect leaves a requirement direct only if files import it, or it has one of the
// imported packages. Otherwise go mod tidy and regen would undo each other's work.
func markIndirect(files Files, imported ...string) error {
	return editModule(files.Find(GoMod), func(file *modfile.File) error {
		direct := map[string]bool{}
		for _, f := range files {
			imported = append(imported, f.Imports()...)
		}
		for _, pkg := range slices.Compact(slices.Sorted(slices.Values(imported))) {
			// One module's path may begin with another's, and the longest holds the package.
			for pkg != "." && pkg != "/" && !slices.ContainsFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == pkg }) {
				pkg = path.Dir(pkg)
			}
			direct[pkg] = true
		}
		var all []*modfile.Require
		for _, r := range file.Require {
			all = append(all, &modfile.Require{Mod: r.Mod, Indirect: !direct[r.Mod.Path]})
		}
		file.SetRequireSeparateIndirect(all)
		return nil
	})
}

// addKgen makes go.mod require kgen and pin its command. The version is left
// for requireKgen, so that it stays out of the merge base: a team that raises
// it then has nothing to regenerate.
func addKgen(mod *File) error {
	return editModule(mod, func(file *modfile.File) error {
		return errors.Join(file.AddRequire(specs.KgenModule, "v0.0.0"), file.AddTool(specs.KgenModule+"/cmd/kgen"))
	})
}

func requireKgen(mod *File, b Build) error {
	if b.Module == "" {
		return fmt.Errorf("--engine module makes go.mod require kgen at this program's version, and this build has no module version: "+
			"run go tool kgen in a module that pins it, install one with go install %s/cmd/kgen@VERSION, or use --engine copy", specs.KgenModule)
	}
	return editModule(mod, func(file *modfile.File) error { return file.AddRequire(specs.KgenModule, b.Module) })
}

// RequiredKgen returns the version of kgen that a go.mod requires, if any.
func RequiredKgen(mod []byte) string {
	if file, err := modfile.ParseLax(GoMod, mod, nil); err == nil {
		for _, r := range file.Require {
			if r.Mod.Path == specs.KgenModule {
				return r.Mod.Version
			}
		}
	}
	return ""
}
