package protobuf

import (
	"crypto/sha256"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// layout says which files become Go, and where.
type layout struct {
	request schemas.Request
	units   map[[sha256.Size]byte]*unit
	ordered []*unit // each after those that it imports
	groups  []*group
	// top is the group that is generated as package schemas itself, if any.
	top *group
	// teamNames are the full names that the team's own Go types have.
	teamNames map[protoreflect.FullName]bool
	// names are those of the units, and dirs those of the groups.
	names, dirs schemas.Names
}

// unit is a file that becomes Go. Files with the same digest share one.
type unit struct {
	*file
	// protoName is its name in the generated descriptor, and goFile that of its Go file.
	protoName, goFile string
	needs             []*unit
	group             *group
}

// group is a Go package. It has the files of one Protobuf package, unless those declare a name
// twice, or would make Go's imports circular: then that package has several groups.
type group struct {
	protoPackage protoreflect.FullName
	dir          string
	declares     map[protoreflect.FullName]bool
	goFiles      schemas.Names
	imports      map[*group]bool
}

func newLayout(request schemas.Request, listed, teams []*file) *layout {
	l := &layout{
		request: request, units: map[[sha256.Size]byte]*unit{}, teamNames: map[protoreflect.FullName]bool{},
		names: schemas.Names{}, dirs: schemas.Names{},
	}
	for _, f := range teams {
		maps.Copy(l.teamNames, f.declares())
		for _, imported := range f.reach {
			maps.Copy(l.teamNames, imported.declares())
		}
	}
	for _, f := range listed {
		l.add(f)
	}
	// The first file's types stay in package schemas when topics are added after it. That
	// package imports the others, to list their types, so none of them may import it.
	if len(listed) > 0 {
		first := l.units[listed[0].digest].group
		if !slices.ContainsFunc(l.groups, func(g *group) bool { return g.imports[first] }) {
			l.top = first
		}
	}
	return l
}

func (l *layout) add(f *file) *unit {
	if u := l.units[f.digest]; u != nil {
		return u
	}
	u := &unit{file: f}
	for _, needed := range f.needed() {
		if added := l.add(needed); !slices.Contains(u.needs, added) {
			u.needs = append(u.needs, added)
		}
	}
	declares := f.declares()
	i := slices.IndexFunc(l.groups, func(g *group) bool { return g.admits(u, declares) })
	if i < 0 {
		i = len(l.groups)
		l.groups = append(l.groups, &group{
			protoPackage: f.linked.Package(), dir: l.dirs.Take(packageNames(f.linked.Package())...),
			declares: map[protoreflect.FullName]bool{}, goFiles: schemas.Names{}, imports: map[*group]bool{},
		})
	}
	u.group = l.groups[i]
	maps.Copy(u.group.declares, declares)
	for _, needed := range u.needs {
		if needed.group != u.group {
			u.group.imports[needed.group] = true
		}
	}
	u.name(l.names)
	l.units[f.digest] = u
	l.ordered = append(l.ordered, u)
	return u
}

// needed lists the imports that become Go: those whose types the file uses, and those that it
// may import for an Any. Options need no Go, and their files are often large.
func (f *file) needed() []*file {
	var needed []*file
	for _, imported := range f.imports {
		if !imported.definesOptions {
			needed = append(needed, imported)
		}
	}
	for _, name := range slices.Sorted(maps.Values(f.uses)) {
		if imported := f.reach[name]; imported != nil && !slices.Contains(needed, imported) {
			needed = append(needed, imported)
		}
	}
	return needed
}

// declares returns the full names of a file's top-level declarations.
func (f *file) declares() map[protoreflect.FullName]bool {
	names := map[protoreflect.FullName]bool{}
	_ = walk.Descriptors(f.linked, func(declaration protoreflect.Descriptor) error { // fails only if this does
		if name := declaration.FullName(); name.Parent() == f.linked.Package() {
			names[name] = true
		}
		return nil
	})
	return names
}

func (g *group) admits(u *unit, declares map[protoreflect.FullName]bool) bool {
	if g.protoPackage != u.linked.Package() {
		return false
	}
	for name := range declares {
		if g.declares[name] {
			return false
		}
	}
	seen := map[*group]bool{}
	return !slices.ContainsFunc(u.needs, func(needed *unit) bool { return needed.group.reaches(g, seen) })
}

// reaches says whether g imports the other group, directly or not.
func (g *group) reaches(other *group, seen map[*group]bool) bool {
	if seen[g] {
		return false
	}
	seen[g] = true
	for imported := range g.imports {
		if imported == other || imported.reaches(other, seen) {
			return true
		}
	}
	return false
}

var (
	version      = regexp.MustCompile(`^v[0-9]`)
	notAlnum     = regexp.MustCompile(`[^a-z0-9]+`)
	notPlainPath = regexp.MustCompile(`[^A-Za-z0-9_/-]`)
)

// packageNames suggests Go names for a Protobuf package: ordersv1 and then acmeordersv1 for
// acme.orders.v1, and orderspb for acme.orders. The endings keep clear of Go's keywords, its
// special folders and its standard packages.
func packageNames(protoPackage protoreflect.FullName) []string {
	if protoPackage == "" {
		return []string{"schemaspb"}
	}
	parts := strings.Split(strings.ToLower(string(protoPackage)), ".")
	if len(parts) == 1 || !version.MatchString(parts[len(parts)-1]) {
		parts = append(parts, "pb")
	}
	var names []string
	for _, some := range [][]string{parts[len(parts)-2:], parts} {
		name := notAlnum.ReplaceAllString(strings.Join(some, ""), "")
		if !token.IsIdentifier(name) {
			name = "x" + name
		}
		names = append(names, name[:min(len(name), gotext.MaxNameBytes)])
	}
	return names
}

// name gives the unit names that are unique, and safe in a comment and on disk.
func (u *unit) name(taken schemas.Names) {
	stem := strings.TrimSuffix(u.schema.Name, path.Ext(u.schema.Name))
	stem = notPlainPath.ReplaceAllString(stem, "_")
	// protoc-gen-go derives identifiers from the name, and turns punctuation into underscores.
	key := notAlnum.ReplaceAllString(strings.ToLower(stem), "_")
	u.protoName = stem + strings.TrimPrefix(taken.Take(key), key) + ".proto"
	u.goFile = u.group.goFiles.Take(gotext.FileStem(path.Base(stem))) + ".pb.go"
}

// dir is the unit's folder below package schemas.
func (l *layout) dir(u *unit) string {
	if u.group == l.top {
		return ""
	}
	return u.group.dir
}

func (l *layout) importPath(u *unit) string { return path.Join(l.request.Package, l.dir(u)) }
