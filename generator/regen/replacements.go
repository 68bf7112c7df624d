package regen

import (
	"go/version"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/internal/gowork"
	"github.com/kgen/kgen/specs"
)

// foundations are the modules whose behaviour the guarantee rests on: the client, the
// engine, the stores' drivers, and what encodes, compresses and hashes records.
var foundations = []string{
	specs.KgenModule,
	"github.com/twmb/franz-go", "github.com/twmb/franz-go/pkg/kmsg", "github.com/twmb/franz-go/pkg/kadm", "github.com/twmb/franz-go/pkg/sr",
	"github.com/jackc/pgx/v5", "github.com/go-sql-driver/mysql", "modernc.org/sqlite", "github.com/redis/go-redis/v9",
	"github.com/twmb/avro", "google.golang.org/protobuf", "github.com/santhosh-tekuri/jsonschema/v6",
	"github.com/klauspost/compress", "github.com/pierrec/lz4/v4", "github.com/google/uuid",
}

// acceptMark, in a comment on a replace or use line, says that the team answers for it.
const acceptMark = "kgen:accept"

// A workspace is a go.work, with the go.mod of each of its modules.
type workspace struct {
	*gowork.Workspace
	members []*modfile.File // in the order of Use; nil for one that cannot be read
	lists   map[string]bool // the members' folders
}

// workspaceOf returns the workspace that the module at root is built in, or nil.
func (c *cache) workspaceOf(root string) (*workspace, error) {
	name := gowork.Locate(root)
	if name == "" {
		return nil, nil
	}
	w, err := c.workspaces.get(name, func() (*workspace, error) {
		file, err := gowork.Read(name)
		if err != nil {
			return nil, err
		}
		w := &workspace{Workspace: file, lists: map[string]bool{}}
		for _, use := range file.Use {
			dir := generator.RealPath(file.DirOf(use))
			text, _ := generator.ReadFile(dir, generator.GoMod) // the go command reports a broken member
			mod, _ := modfile.Parse(filepath.Join(dir, generator.GoMod), merge.Plain(text), nil)
			if mod != nil && mod.Module == nil {
				mod = nil
			}
			w.members, w.lists[dir] = append(w.members, mod), true
		}
		return w, nil
	})
	if err != nil || !w.lists[root] {
		return nil, err // a module that it does not list is built alone
	}
	return w, nil
}

// provider returns the module of the workspace that has a package, if any.
func (w *workspace) provider(pkg string) (module string) {
	if w == nil {
		return ""
	}
	for _, mod := range w.members {
		if mod != nil && within(pkg, mod.Module.Mod.Path) && len(mod.Module.Mod.Path) > len(module) {
			module = mod.Module.Mod.Path
		}
	}
	return module
}

// checkReplacements reports whatever gives the project other code for a module that its guarantee rests on.
func (p *planner) checkReplacements(m *module) {
	report := func(file, module, by string, line *modfile.Line) {
		if !slices.Contains(foundations, module) || !strings.Contains(string(p.files.Find(generator.GoMod).Content), module+" v") {
			return
		}
		if slices.ContainsFunc(slices.Concat(line.Before, line.Suffix), func(c modfile.Comment) bool { return strings.Contains(c.Token, acceptMark) }) {
			p.note("%s replaces %s with %s, which kgen has not tested the guarantee with.", file, module, by)
			return
		}
		p.problem(Replaced, file, "Line %d replaces %s with %s, and the guarantee rests on that module. Remove the line, or run kgen verify and then end the line with // %s.",
			line.Start.Line, module, by, acceptMark)
	}
	check := func(file string, all []*modfile.Replace) {
		for _, r := range all {
			// In a workspace, another module may require a later version.
			order := semver.Compare(r.Old.Version, requiredVersion(m.mod, r.Old.Path))
			if r.Old.Version == "" || order == 0 || order > 0 && m.work != nil {
				report(file, r.Old.Path, strings.TrimSpace(r.New.Path+" "+r.New.Version), r.Syntax)
			}
		}
	}
	check(p.host.Up+generator.GoMod, m.mod.Replace)
	if m.work == nil {
		return
	}
	check(p.pathTo(m.work.Path), m.work.Replace)
	for i, mod := range m.work.members {
		if mod == nil || filepath.Dir(mod.Syntax.Name) == m.root {
			continue
		}
		if len(mod.Replace) > 0 {
			check(p.pathTo(mod.Syntax.Name), mod.Replace)
		}
		if use := m.work.Use[i]; slices.Contains(foundations, mod.Module.Mod.Path) {
			report(p.pathTo(m.work.Path), mod.Module.Mod.Path, use.Path, use.Syntax)
		}
	}
}

// checkWorkspace reports what keeps the module from building in its workspace, or in its image.
func (p *planner) checkWorkspace(m *module) {
	if m.work == nil {
		return
	}
	has := "1.18" // as the go command assumes
	if m.work.Go != nil {
		has = m.work.Go.Version
	}
	if m.mod.Go != nil && version.Compare("go"+has, "go"+m.mod.Go.Version) < 0 {
		p.problem(Workspace, p.pathTo(m.work.Path), "It has go %s, and the module needs %s, so nothing in the workspace builds: run go work use.", has, m.mod.Go.Version)
	}
	if image, _ := p.read("Dockerfile"); image == nil || p.Spec.IsPackage() {
		return
	}
	for _, f := range m.teamCode {
		for _, pkg := range m.importsOf(f) {
			if from := m.work.provider(pkg); from != "" && from != m.path() && requiredVersion(m.mod, from) == "" && !strings.HasSuffix(f.Path, "_test.go") {
				p.note("%s imports %s, which only the workspace provides. The image is built from go.mod alone, so require a version of %s there.", p.fromRoot(f.Path), pkg, from)
				return
			}
		}
	}
}

func requiredVersion(mod *modfile.File, module string) (highest string) {
	for _, r := range mod.Require {
		if r.Mod.Path == module && semver.Compare(r.Mod.Version, highest) > 0 {
			highest = r.Mod.Version
		}
	}
	return highest
}

// pathTo returns the path from the project's folder to an absolute one.
func (p *planner) pathTo(name string) string {
	if relative, err := filepath.Rel(filepath.Join(p.host.Dir, filepath.FromSlash(p.host.Down)), name); err == nil {
		name = relative
	}
	return filepath.ToSlash(name)
}
