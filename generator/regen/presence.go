package regen

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/specs"
)

// checkHost reports whether the named project is in a module. kgen could write only its
// own part of a deleted go.mod, and would call a project ready that lacks the team's.
func (m *module) checkHost() bool {
	first := m.projects[0]
	if mod, err := first.read(generator.GoMod); mod != nil || err != nil || first.host.Up != "" {
		return true
	}
	if lock, _ := generator.ReadLock(first.Dir); specs.Layout(lock.Answers[specs.KeyLayout]) == specs.LayoutPackage {
		first.problem(Missing, generator.GoMod, "No folder above the package has one, so it does not build: restore the module's from version control.")
	} else {
		first.problem(Missing, generator.GoMod, "It was deleted, so the project does not build: restore it from version control, or run go mod init %s and go mod tidy.",
			cmp.Or(lock.Answers[specs.KeyModule], "MODULE"))
	}
	return false
}

// checkModuleFiles reports whether the module has its go.sum, and each service its import path.
func (m *module) checkModuleFiles() (present bool, err error) {
	mod, sum, err := m.readGoMod()
	if err != nil {
		return false, err
	}
	vendored, _ := generator.ReadFile(m.root, "vendor/modules.txt") // with it, the go command needs no sums
	present = true
	for _, p := range m.projects {
		switch here := path.Join(modfile.ModulePath(merge.Plain(mod)), p.host.Down); {
		case !p.Spec.IsPackage() && p.host.Up != "" && here != p.Spec.Module:
			p.problem(Missing, generator.GoMod, "It was deleted, and in the module above, this folder is %s and not %s, so the project does not build: restore it from version control, or join that module with kgen regen --module %[1]s.",
				here, p.Spec.Module)
		case len(bytes.TrimSpace(sum)) == 0 && vendored == nil:
			p.problem(Missing, p.host.Up+generator.GoSum, "It was deleted or emptied, so the project does not build: restore it from version control, or run go mod tidy.")
		default:
			continue
		}
		present = false
	}
	return present, nil
}

// checkJoined reports the requirements that a service lacks in the module that it has joined.
func (p *planner) checkJoined(host []byte) error {
	have, err := modfile.Parse(generator.GoMod, merge.Plain(host), nil)
	if err != nil {
		return err
	}
	want, err := modfile.Parse(generator.GoMod, p.files.Find(generator.GoMod).Content, nil)
	if err != nil {
		return err
	}
	var lacking []string
	for _, r := range want.Require {
		if !r.Indirect && requiredVersion(have, r.Mod.Path) == "" && slices.Contains(foundations, r.Mod.Path) {
			lacking = append(lacking, r.Mod.String())
		}
	}
	if len(lacking) > 0 {
		p.problem(Misfit, p.host.Up+generator.GoMod, "It lacks what the service requires: run go get %s, and go mod tidy.", strings.Join(lacking, " "))
	}
	return nil
}

// checkImports reports the team's imports of the project's packages that are gone: those
// that kgen no longer writes, and those under an old path of the module.
func (p *planner) checkImports(m *module) {
	for _, f := range m.teamCode {
		if isNeverBuilt(f) {
			continue
		}
		for _, pkg := range m.importsOf(f) {
			dir, inModule := strings.CutPrefix(pkg, m.path()+"/")
			switch generated := pkg == p.Spec.Module+"/migrations" || within(pkg, p.Spec.SchemasImport()); {
			case inModule && generated && !m.hasPackage(dir) && !m.elsewhere(pkg):
				p.problem(Misfit, p.fromRoot(f.Path), "It imports %s, which kgen no longer generates.", pkg)
			case !within(pkg, m.path()) && p == m.projects[0]:
				if now := m.renamed(pkg); now != "" {
					p.problem(Misfit, p.fromRoot(f.Path), "It imports %s, and the module's is %s: replace it.", pkg, now)
				}
			}
		}
	}
}

// elsewhere reports whether another module may provide a package.
func (m *module) elsewhere(pkg string) bool {
	if from := m.work.provider(pkg); from != "" && from != m.path() {
		return true
	}
	return slices.ContainsFunc(m.mod.Require, func(r *modfile.Require) bool { return within(pkg, r.Mod.Path) })
}

// renamed returns the module's own package that an import path ends like, if no module provides that path.
func (m *module) renamed(pkg string) string {
	host, _, _ := strings.Cut(pkg, "/")
	if !strings.Contains(host, ".") && !strings.Contains(pkg, "/internal/") || m.elsewhere(pkg) {
		return "" // it may be of the standard library
	}
	for rest := pkg; strings.Contains(rest, "/"); {
		if _, rest, _ = strings.Cut(rest, "/"); m.hasPackage(rest) {
			return m.path() + "/" + rest
		}
	}
	return ""
}
