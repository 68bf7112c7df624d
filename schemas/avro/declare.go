package avro

import (
	"path"
	"slices"
	"strings"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// declaration is a type in the generated package.
type declaration struct {
	t    *avsc.Type
	file *file // where the type is defined
	name string
	// candidates are the names that it would like, best first.
	candidates []string
}

// goPackage decides which Go types there are, and what they are called.
type goPackage struct {
	names  schemas.Names
	engine string
	// declared has one declaration for all equal types, whichever files have them.
	declared map[*avsc.Type]*declaration
	byName   map[string][]*declaration
	all      []*declaration
	roots    []*declaration
}

func newPackage(names schemas.Names, engine string) *goPackage {
	if names == nil {
		names = schemas.Names{}
	}
	return &goPackage{names: names, engine: engine, declared: map[*avsc.Type]*declaration{}, byName: map[string][]*declaration{}}
}

// hasDeclaration reports whether each use of a type refers to a Go type of its own. A
// fixed that is a decimal, say, is just a decimal.
func hasDeclaration(t *avsc.Type) bool { return t.Kind.Named() && t.Logical == "" }

// stem returns the name of a file without its folder and extension.
func (f *file) stem() string { return strings.TrimSuffix(path.Base(f.path), path.Ext(f.path)) }

// addRoot declares a type that a whole record can have, and those that it uses. One that
// has no declaration of its own gets an alias, which is named after its file.
func (p *goPackage) addRoot(l *linked, root *avsc.Type) *declaration {
	switch {
	case hasDeclaration(root):
	case root.Kind.Named():
		p.add(root, l.file, typeNames(root)...)
	case len(l.types()) > 1:
		p.add(root, l.file, gotext.Exported(l.file.stem())+typeName(root))
	default:
		p.add(root, l.file, gotext.Exported(l.file.stem()))
	}
	walk(root, func(t *avsc.Type) bool {
		if !hasDeclaration(t) || p.declared[t] != nil {
			return false
		}
		p.add(t, l.definitions[t.Name].file, typeNames(t)...)
		return true
	})
	p.roots = append(p.roots, p.declared[root])
	return p.declared[root]
}

func (p *goPackage) add(t *avsc.Type, in *file, candidates ...string) {
	rivals := p.byName[candidates[0]]
	if i := slices.IndexFunc(rivals, func(d *declaration) bool { return avsc.Equal(d.t, t) }); i >= 0 {
		p.declared[t] = rivals[i]
		return
	}
	d := &declaration{t: t, file: in, candidates: candidates}
	if slices.ContainsFunc(rivals, func(d *declaration) bool { return d.t.Name == t.Name }) {
		d.candidates = candidates[:1] // the namespace would not tell two versions of a type apart
	}
	p.declared[t], p.byName[candidates[0]], p.all = d, append(rivals, d), append(p.all, d)
}

// nameTypes gives the first choice to the types that handlers take.
func (p *goPackage) nameTypes() {
	for _, d := range slices.Concat(p.roots, p.all) {
		if d.name == "" {
			d.name = p.names.Take(d.candidates...)
		}
	}
}
