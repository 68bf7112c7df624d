package jsonschema

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	jscodec "github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/schemas"
)

// noID is the base URL of a file without an $id.
var noID = &url.URL{Scheme: "schema", Path: "/"}

// linker finds the files that a schema refers to, and the target of each $ref.
type linker struct {
	read   func(string) ([]byte, error)
	listed []string // the set's files, which a URL may name by their $id
	files  []*file
	nodes  map[*jsondoc.Node]*file // the schemas that have been walked
	refs   []*ref
	// leaves is set if a $ref works only with the files on disk.
	leaves bool
}

type ref struct {
	file   *file
	node   *jsondoc.Node // the string
	base   *url.URL
	target place
}

func (l *linker) open(name string, depth int) (*file, error) {
	if i := slices.IndexFunc(l.files, func(f *file) bool { return f.path == name }); i >= 0 {
		return l.files[i], nil
	}
	text, err := l.read(name)
	if err != nil {
		return nil, err
	}
	draft := 7
	if len(l.files) > 0 {
		draft = l.files[0].draft
	}
	f, err := parseFile(name, text, draft)
	if err != nil {
		return nil, err
	}
	f.depth, f.ids[noID.String()] = depth, place{file: f}
	if l.files = append(l.files, f); len(l.files) > schemas.MaxFiles || depth > schemas.MaxDepth {
		return nil, f.errorf(1, "the references lead through too many files: the limits are %d in all, and %d in a chain", schemas.MaxFiles, schemas.MaxDepth)
	}
	return f, l.walk(place{file: f}, f.root, noID, 0)
}

// walk notes the ids and the references of a schema and of those inside it.
func (l *linker) walk(at place, n *jsondoc.Node, base *url.URL, depth int) error {
	f := at.file
	if !n.Is(jsondoc.Object) || l.nodes[n] != nil {
		return nil
	}
	switch l.nodes[n] = f; {
	case depth > schemas.MaxDepth:
		return f.errorf(n.Line, "schemas are nested more than %d deep: move some to definitions", schemas.MaxDepth)
	case len(l.nodes) > jscodec.MaxObjects:
		return f.errorf(n.Line, "there are more than %d schemas, with the files that are referred to: split them", jscodec.MaxObjects)
	}
	id, anchor, _ := strings.Cut(stringAt(n, f.idKeyword()), "#")
	if own, err := base.Parse(id); id != "" && err == nil {
		base = own
		f.ids[base.String()] = at
	}
	for _, name := range []string{anchor, stringAt(n, "$anchor"), stringAt(n, "$dynamicAnchor")} {
		if name != "" {
			f.ids[base.String()+"#"+name] = at
		}
	}
	for _, m := range n.Members {
		if root := l.files[0]; changesMeaning(n, m, f.draft, root.draft) {
			return f.errorf(m.Line, "%q here means something else in the draft of %s, which refers to this file: give both the same $schema", m.Name, root.path)
		}
		var err error
		switch {
		case m.Name == "$ref" && m.Value.Is(jsondoc.String):
			l.refs = append(l.refs, &ref{file: f, node: m.Value, base: base})
		case slices.Contains(schemasByName, m.Name):
			for _, named := range m.Value.Members {
				if err = l.walk(at.child(m.Name, named.Name), named.Value, base, depth+1); err != nil {
					break
				}
			}
		case slices.Contains(schemasInLine, m.Name):
			err = l.walk(at.child(m.Name), m.Value, base, depth+1)
			for i := 0; i < len(m.Value.Items) && err == nil; i++ {
				err = l.walk(at.child(m.Name, strconv.Itoa(i)), m.Value.Items[i], base, depth+1)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// link resolves every reference. One may name an $id in a file that another leads to, so
// those that fail are tried again for as long as any succeeds.
func (l *linker) link() error {
	for {
		var unresolved *ref
		files := len(l.files)
		for i := 0; i < len(l.refs); i++ { // which grows
			r := l.refs[i]
			if r.target.file != nil || draftURL.MatchString(r.node.Text) {
				continue
			}
			if err := l.resolve(r); err != nil {
				return err
			}
			if r.target.file == nil && unresolved == nil {
				unresolved = r
			}
		}
		switch {
		case unresolved == nil:
			return nil
		case len(l.files) == files:
			return unresolved.missing()
		}
	}
}

func (r *ref) errorf(format string, args ...any) error {
	return r.file.errorf(r.node.Line, "$ref %.200q "+format, append([]any{r.node.Text}, args...)...)
}

func (r *ref) missing() error {
	address, _ := r.parse()
	switch {
	case address.IsAbs() || address.Host != "":
		return r.errorf("is a URL, and kgen fetches nothing: save that schema beside this file, and refer to it by its path")
	case path.IsAbs(address.Path):
		return r.errorf("is an absolute path: make it relative to this file")
	}
	return r.errorf("names a file that does not exist: %s", r.file.beside(address.Path))
}

func (r *ref) parse() (*url.URL, error) {
	address, _, _ := strings.Cut(r.node.Text, "#")
	return url.Parse(strings.ReplaceAll(address, `\`, "/"))
}

func (f *file) beside(name string) string { return path.Join(path.Dir(f.path), name) }

// resolve sets a reference's target, unless no file at hand has it.
func (l *linker) resolve(r *ref) error {
	address, err := r.parse()
	if err != nil {
		return r.errorf("is not a valid reference: %w", errors.Unwrap(err))
	}
	resource, base, err := l.resource(r, address)
	if err != nil || resource.file == nil {
		return err
	}
	_, fragment, _ := strings.Cut(r.node.Text, "#")
	if fragment, err = url.PathUnescape(fragment); err != nil {
		return r.errorf("is not a valid reference: write %% as %%25")
	}
	if fragment != "" && fragment[0] != '/' {
		if r.target = resource.file.ids[base.String()+"#"+fragment]; r.target.file == nil {
			return r.errorf("names an anchor that %s does not have: a pointer begins with #/", resource.file.path)
		}
		return nil
	}
	_, fragment, _ = strings.Cut(r.node.Text, "#")
	steps, _ := jscodec.Pointer("#" + fragment)
	r.target = resource.child(steps...)
	n, _ := r.target.find()
	switch {
	case n == nil:
		var names []string
		if parent, _ := resource.child(steps[:len(steps)-1]...).find(); parent != nil {
			for _, m := range parent.Members {
				names = append(names, m.Name)
			}
		}
		if near, ok := spelling.Nearest(steps[len(steps)-1], names); ok {
			return r.errorf("points to nothing in %s: did you mean %s?", resource.file.path, spelling.Quote(near))
		}
		return r.errorf("points to nothing in %s", resource.file.path)
	case !n.Is(jsondoc.Object) && !n.Is(jsondoc.Bool):
		return r.errorf("points to %s, and not to a schema", n.Kind)
	}
	return l.walk(r.target, n, base, 0) // for one below a keyword such as components
}

// resource returns the schema that the part of a reference before # names, with its URL.
func (l *linker) resource(r *ref, address *url.URL) (place, *url.URL, error) {
	absolute := r.base
	if address.String() != "" {
		absolute = r.base.ResolveReference(address)
	}
	if own, ok := r.file.ids[absolute.String()]; ok {
		return own, absolute, nil
	}
	l.leaves = true
	if !address.IsAbs() && address.Host == "" && !path.IsAbs(address.Path) {
		f, err := l.open(r.file.beside(address.Path), r.file.depth+1)
		switch _, inFile := errors.AsType[*schemas.Error](err); {
		case err == nil:
			return place{file: f}, idOf(f), nil
		case inFile:
			return place{}, nil, err
		case !errors.Is(err, fs.ErrNotExist):
			return place{}, nil, r.errorf("can't be read: %w", err)
		}
	}
	for _, f := range l.files {
		if found, ok := f.ids[absolute.String()]; ok {
			return found, absolute, nil
		}
	}
	// A file with that $id may be listed too, or lie where the URL suggests.
	candidates := slices.Clone(l.listed)
	for _, name := range []string{strings.TrimPrefix(absolute.Path, path.Dir(r.base.Path)), path.Base(absolute.Path)} {
		candidates = append(candidates, r.file.beside(name), r.file.beside(name+".json"), r.file.beside(name+".schema.json"))
	}
	for _, name := range candidates {
		text, err := l.read(name)
		if err != nil {
			continue
		}
		if f, err := parseFile(name, text, r.file.draft); err == nil && idOf(f).String() == absolute.String() {
			f, err := l.open(name, r.file.depth+1)
			return place{file: f}, absolute, err
		}
	}
	return place{}, nil, nil
}

func idOf(f *file) *url.URL {
	id, _, _ := strings.Cut(stringAt(f.root, f.idKeyword()), "#")
	if own, err := noID.Parse(id); err == nil {
		return own
	}
	return noID
}
