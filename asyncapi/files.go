package asyncapi

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
)

// A schemaFile is a payload or a key, as a file of the project.
type schemaFile struct {
	text
	base, extension string // for its name
	typeName        string // the type that it stands for; empty for all that it has
	imports         []importedFile

	path string // once it has been placed
}

// An importedFile must keep the path under which it is imported.
type importedFile struct {
	path string
	text
}

func (f *schemaFile) equals(other *schemaFile) bool {
	return bytes.Equal(f.content, other.content) && f.typeName == other.typeName
}

// answer returns the file as a value of --schema.
func (f *schemaFile) answer(event string) string {
	return specs.SchemaRef{Event: event, File: f.path, Type: f.typeName}.String()
}

var (
	wordStart     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notInFileName = regexp.MustCompile(`[^a-z0-9]+`)
	deviceName    = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])$`)
)

// fileBase returns order_placed for OrderPlaced, and for any text a name that every system allows.
func fileBase(name string) string {
	name = strings.ToLower(wordStart.ReplaceAllString(clip(name), "${1}_$2"))
	name = notInFileName.ReplaceAllString(name, "_")
	name = strings.Trim(name[:min(len(name), 60)], "_")
	return cmp.Or(deviceName.ReplaceAllString(name, "${1}_event"), "payload")
}

// placeFiles gives each file its path. Equal files share one, and so do a payload and an
// equal import, since both would declare the same types.
func (r *reader) placeFiles(files []*schemaFile) map[string]text {
	placed, byContent := map[string]text{}, map[string]string{}
	taken := map[string][]byte{} // in lower case, as some systems compare names
	put := func(path string, t text) {
		placed[path], taken[strings.ToLower(path)], byContent[string(t.content)] = t, t.content, path
	}
	for _, answer := range r.Given { // a flag's file must not be taken for one of these
		for _, ref := range specs.SchemaRefs(answer) {
			taken[strings.ToLower(ref.File)] = []byte{}
		}
	}
	dirs := map[*schemaFile]string{}
	for _, f := range files {
		// Two payloads that import different files under one path get a folder each.
		dir := schemas.StarterDir
		for i := 2; slices.ContainsFunc(f.imports, func(imported importedFile) bool {
			other, ok := taken[strings.ToLower(path.Join(dir, imported.path))]
			return ok && !bytes.Equal(other, imported.content)
		}); i++ {
			dir = path.Join(schemas.StarterDir, strconv.Itoa(i))
		}
		dirs[f] = dir
		for _, imported := range f.imports {
			put(path.Join(dir, imported.path), imported.text)
		}
	}
	for _, f := range files {
		if f.path = byContent[string(f.content)]; strings.HasPrefix(f.path, dirs[f]+"/") && path.Ext(f.path) == f.extension && !strings.ContainsAny(f.path, ",#=") {
			continue
		}
		f.path = path.Join(dirs[f], fileBase(f.base)+f.extension)
		for i := 2; taken[f.path] != nil; i++ {
			f.path = path.Join(dirs[f], fileBase(f.base)+"_"+strconv.Itoa(i)+f.extension)
		}
		if put(f.path, f.text); len(placed) > schemas.MaxFiles {
			r.fail(f.lines[0], "the payloads make more than the limit of %d schema files: divide the channels among several services", schemas.MaxFiles)
			break
		}
	}
	return placed
}
