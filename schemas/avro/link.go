package avro

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	twmb "github.com/twmb/avro"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// maxLinkedBytes limits the schemas' text once each has a copy of the types that it uses.
const maxLinkedBytes = 2 * schemas.MaxTotalBytes

// linked is a listed file, with all the types that it uses.
type linked struct {
	file        *file
	text        string
	root        *avsc.Type
	definitions map[string]*node // each named type of root
}

// linker finds the definitions of the names in one set of files.
type linker struct {
	library *library
	files   []*file
	// definitions has every file's definition of each name.
	definitions map[string][]*node
	// parsed caches the definitions that had to be compared with another.
	parsed map[*node]*avsc.Type
}

func link(library *library, paths []string) ([]*linked, error) {
	k := &linker{library: library, definitions: map[string][]*node{}, parsed: map[*node]*avsc.Type{}}
	for _, path := range paths {
		f, err := library.open(path)
		if err != nil {
			return nil, err
		}
		k.add(f)
	}
	listed := k.files
	for i := 0; i < len(k.files); i++ {
		for _, ref := range k.files[i].references {
			if err := k.addSibling(ref); err != nil {
				return nil, err
			}
		}
	}
	var all []*linked
	total := 0
	for _, f := range listed {
		l, err := k.link(f)
		if err != nil {
			return nil, err
		}
		all = append(all, l)
		if total += len(l.text); total > maxLinkedBytes {
			break // and the caller refuses them
		}
	}
	return all, nil
}

func (k *linker) add(f *file) {
	if !slices.Contains(k.files, f) {
		k.files = append(k.files, f)
		for name, n := range f.definitions {
			k.definitions[name] = append(k.definitions[name], n)
		}
	}
}

// find returns the definitions that a reference may mean: its own file's, or else those of
// the other files. Like Java, it tries a simple name without a namespace too.
func (k *linker) find(ref *node) []*node {
	full := avsc.FullName(ref.name, ref.namespace)
	if own := cmp.Or(ref.file.definitions[full], ref.file.definitions[ref.name]); own != nil {
		return []*node{own}
	}
	if found := k.definitions[full]; found != nil {
		return found
	}
	return k.definitions[ref.name]
}

// addSibling adds the file that is named after a type, if no other defines the type.
func (k *linker) addSibling(ref *node) error {
	full := avsc.FullName(ref.name, ref.namespace)
	if k.find(ref) != nil || slices.ContainsFunc(strings.Split(full, "."), func(part string) bool { return twmb.JavaNaming(part) != nil }) {
		return nil
	}
	simple := avsc.SimpleName(full)
	snake := strings.ToLower(strings.Join(gotext.Words(simple), "_"))
	for _, name := range slices.Compact([]string{full, simple, strings.ToLower(simple), snake, strings.ReplaceAll(snake, "_", "-")}) {
		f, err := k.library.open(path.Join(path.Dir(ref.file.path), name+".avsc"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if f.definitions[full] != nil || f.definitions[ref.name] != nil {
			k.add(f)
			break
		}
	}
	return nil
}

func (k *linker) undefined(ref *node) error {
	if key := complexKeys[avsc.Kind(ref.name)]; key != "" {
		return ref.errorf(`%q is not a type by itself: write {"type": %[1]q, %q: ...} in its place`, ref.name, key)
	}
	full, simple := avsc.FullName(ref.name, ref.namespace), avsc.SimpleName(ref.name)
	known := []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "enum", "fixed", "array", "map"}
	cure := fmt.Sprintf("define it, list the file that does, or put %.80s.avsc beside this file", simple)
	for _, name := range slices.Sorted(maps.Keys(k.definitions)) {
		if avsc.SimpleName(name) == simple {
			return ref.errorf("the type %.80q is not defined: did you mean %s?", full, name)
		}
		known = append(known, name, avsc.SimpleName(name))
	}
	if near, ok := spelling.Nearest(ref.name, known); ok {
		cure = "did you mean " + near + "? If not, " + cure
	}
	return ref.errorf("the type %.80q is not defined: %s", ref.name, cure)
}

func (k *linker) link(f *file) (*linked, error) {
	w := newWriter(k)
	text, err := w.text(f.root)
	if err != nil {
		return nil, err
	}
	for _, pair := range w.rivals {
		if err := k.compare(pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	root, err := w.parse(f.root, text)
	if err != nil {
		return nil, err
	}
	l := &linked{file: f, text: text, root: root, definitions: w.written}
	if len(l.types()) == 0 {
		return nil, f.root.errorf("the schema allows only null")
	}
	return l, checkSizes(l)
}

// compare accepts two definitions of a name that are alike, as files often repeat a type.
func (k *linker) compare(first, second *node) error {
	for _, n := range []*node{first, second} {
		if k.parsed[n] != nil {
			continue
		}
		w := newWriter(k)
		text, err := w.text(n)
		if err != nil {
			return err
		}
		if k.parsed[n], err = w.parse(n, text); err != nil {
			return err
		}
	}
	if !avsc.Equal(k.parsed[first], k.parsed[second]) {
		return second.errorf("%s is defined differently in %s on line %d, and one schema would use both: keep one, or rename one",
			second.name, first.file.path, first.json.Line)
	}
	return nil
}
