package asyncapi

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
)

var (
	// A scheme has two letters or more, since one letter is a drive of Windows.
	remotePattern = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+:|//)`)
	unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
)

// open returns a file that the line at from needs. It returns nil, and no fault, if
// the file does not exist.
func (r *reader) open(from place, path string) *file {
	if f, ok := r.files[path]; ok || r.err != nil {
		return f
	}
	raw, err := r.ReadFile(path)
	r.bytesRead += len(raw)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		r.fail(from, "%w", err)
	case len(r.files) >= maxFiles:
		r.fail(from, "the document has more than the limit of %d files", maxFiles)
	case r.bytesRead > MaxBytes:
		r.fail(from, "the document's files are larger than the limit of %d MiB in all", MaxBytes>>20)
	default:
		r.files[path] = r.parse(path, raw)
	}
	return r.files[path]
}

// refOf returns the string under $ref, if n has one.
func refOf(n *node) *node {
	if ref := n.get("$ref"); ref.is(jsondoc.String) {
		return ref
	}
	return nil
}

// isRemote reports whether following ref would take a network.
func isRemote(ref *node) bool {
	address, _, _ := strings.Cut(ref.scalar(), "#")
	return remotePattern.MatchString(address) && ref.file.ids[address] == nil
}

// follow returns the value that n stands for: itself, or the end of its chain of references.
func (r *reader) follow(n *node) *node { return r.followUntil(n) }

// followUntil is follow, but stops at a reference that has one of the keys beside it.
func (r *reader) followUntil(n *node, keys ...string) *node {
	for hops := 0; refOf(n) != nil && !slices.ContainsFunc(keys, func(key string) bool { return n.get(key) != nil }); hops++ {
		if hops == maxDepth {
			r.fail(n.place, "the reference %s leads only to other references, in a circle or more than %d in a row: point one of them at a value", spelling.Quote(refOf(n).text), maxDepth)
			return nil
		}
		n = r.target(refOf(n))
	}
	if r.err != nil || n.is(jsondoc.Null) {
		return nil
	}
	return n
}

// target returns what a reference points at, which may be another.
func (r *reader) target(ref *node) *node {
	if !r.spend(ref.place, len(ref.text), 0) {
		return nil
	}
	address, fragment, _ := strings.Cut(ref.text, "#")
	if plain, err := url.PathUnescape(fragment); err == nil {
		fragment = plain
	}
	roots := r.rootsFor(ref, address, fragment)
	for _, root := range roots {
		if found := lookUp(root, fragment); found != nil {
			return found
		}
	}
	if len(roots) > 0 {
		r.fail(ref.place, "the reference %q points at nothing in %s: correct it, or add what it names", clip(ref.text), roots[0].file.path)
	}
	return nil
}

// rootsFor returns the values from which a reference's fragment may start, the likeliest first.
func (r *reader) rootsFor(ref *node, address, fragment string) (roots []*node) {
	if address == "" {
		// A JSON Schema that was pasted into the document still counts from its own root.
		pasted := strings.HasPrefix(fragment, "/definitions/") || strings.HasPrefix(fragment, "/$defs/")
		for n := ref.parent; n != nil; n = n.parent {
			id := n.get("$id").scalar()
			isPayload := n.name == "payload" && n.parent.name != "properties" || n.name == "schema" && n.parent.get("schemaFormat") != nil
			inDocument := n.file.root.get("asyncapi") != nil
			if n.parent == nil || id != "" && id[0] != '#' || inDocument && (pasted || fragment == "" && (isPayload || n.parent.name == "schemas")) {
				roots = append(roots, n)
			}
		}
		return append(roots, ref.file.root)
	}
	if n := ref.file.ids[address]; n != nil {
		return []*node{n}
	}
	if isRemote(ref) {
		r.fail(ref.place, "the reference %q is remote, and kgen fetches nothing: save that file beside the document, and give its path in $ref", clip(ref.text))
		return nil
	}
	if plain, err := url.PathUnescape(address); err == nil {
		address = plain
	}
	path := filepath.Clean(strings.ReplaceAll(address, `\`, "/"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(ref.file.path), path)
	}
	f := r.open(ref.place, path)
	if f == nil || f.root == nil {
		r.fail(ref.place, "the file %q does not exist: a reference's path starts at the folder of the file that has it", clip(path))
		return nil
	}
	return []*node{f.root}
}

// lookUp finds a JSON pointer, or an anchor.
func lookUp(root *node, fragment string) *node {
	if fragment != "" && fragment[0] != '/' {
		return root.file.ids["#"+fragment]
	}
	// The examples of the Kafka bindings name an Avro file's type as user.avsc#/User.
	if extension(root.file.path) == ".avsc" && fragment == "/"+root.get("name").scalar() {
		return root
	}
	n := root
	for _, token := range strings.Split(fragment, "/")[1:] {
		if i, err := strconv.Atoi(token); err == nil && n.is(jsondoc.Array) && 0 <= i && i < len(n.items) {
			n = n.items[i]
		} else {
			n = n.get(unescapeToken.Replace(token))
		}
	}
	return n
}

// clip shortens a path or an address for a message.
func clip(s string) string { return s[:min(len(s), 200)] }

// object is follow for a value that must be an object, if it is there.
func (r *reader) object(n *node) *node { return r.expect(n, jsondoc.Object) }

// list returns the items of a value that must be an array, if it is there.
func (r *reader) list(n *node) []*node { return r.expect(n, jsondoc.Array).elements() }

func (r *reader) expect(written *node, kind jsondoc.Kind) *node {
	if ref := written.get("$ref"); ref.is(jsondoc.Null) {
		r.fail(ref.place, "$ref has no value: put quotes around it, since # starts a comment in YAML")
	}
	n := r.follow(written)
	if n != nil && n.kind != kind {
		r.fail(written.place, "%s must be %s, and is %s", cmp.Or(clip(written.name), "this item"), kind, n.kind)
		return nil
	}
	return n
}

// layers are an operation or a message with its traits. The first that has a value wins.
type layers []*node

// withTraits returns the layers of n. A trait overrides n in version 2, and not in version 3.
func (r *reader) withTraits(n *node) layers {
	var traits layers
	for _, trait := range r.list(n.get("traits")) {
		traits = append(layers{r.object(trait)}, traits...)
	}
	if r.version == 2 {
		return append(traits, n)
	}
	return append(layers{n}, traits...)
}

// find returns the value at a path, as it is written, in the first layer that has one.
func (r *reader) find(in layers, path ...string) *node {
	for _, n := range in {
		for _, key := range path {
			n = r.object(n).get(key)
		}
		if n != nil && !n.is(jsondoc.Null) {
			return n
		}
	}
	return nil
}
