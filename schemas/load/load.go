// Package load reads the schema files that a spec names, and gives the spec their types.
// It is the only part of generating a project that reads them, so rendering stays pure.
package load

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/schemas/avro"
	"github.com/kgen/kgen/schemas/jsonschema"
	"github.com/kgen/kgen/schemas/protobuf"
	"github.com/kgen/kgen/specs"
)

// Source says where a project's schema files are. The keys of its maps are paths from
// the project's folder, with forward slashes.
type Source struct {
	// Dir is the project's folder, which need not exist yet, as an absolute path
	// without links. If it is empty, nothing is read from the disk.
	Dir string
	// From returns the folder, in the same form, at which the paths in an answer begin.
	// It returns "" for the project's, and may be nil.
	From func(key string) string
	// New has files that the project is to get, as the team's.
	New map[string][]byte
	// Copies has the files as they were last read. One stands in for a file from outside
	// the project's module that is missing.
	Copies map[string][]byte
	// Fresh is set for a new project, whose inputs may get their events from their schemas.
	Fresh bool
}

// Resolver turns answers into a spec, as a catalog of profiles does.
type Resolver func(questions.Answers) (specs.Spec, error)

// Schemas returns spec with its schemas, and with the answers that follow from them: paths
// from the project's folder, starter schemas, events and subject strategies.
func Schemas(spec specs.Spec, resolve Resolver, src Source) (specs.Spec, error) {
	if !spec.HasSchemas() && spec.Given[specs.KeySchema] == "" {
		return spec, nil
	}
	src.Copies = maps.Clone(src.Copies)
	maps.DeleteFunc(src.Copies, func(name string, _ []byte) bool { return spec.ModuleHolds(name) })
	f := newFiles(src)
	amend := func(changes questions.Answers, err error) error {
		if err == nil && len(changes) > 0 {
			host := spec.HostModule
			spec, err = resolve(spec.Given.With(changes))
			spec.HostModule = host
		}
		return err
	}
	if err := amend(f.rebased(spec)); err != nil {
		return spec, err
	}
	if err := amend(f.starters(spec)); err != nil {
		return spec, err
	}
	loaded, found, err := f.generate(spec)
	if err == nil && src.Fresh {
		err = amend(specs.ImpliedEvents(spec, found), nil)
	}
	if err == nil {
		loaded.Topics, err = specs.Bind(spec, found)
	}
	if err == nil {
		err = amend(specs.ImpliedSubjects(spec, loaded.Topics))
	}
	if spec.HasSchemas() {
		spec.Schemas = loaded
	}
	return spec, err
}

// Copied returns spec with the schemas that its project was generated from, given the
// project's copies of them.
func Copied(spec specs.Spec, copies map[string][]byte) (specs.Spec, error) {
	loaded, found, err := newFiles(Source{Copies: copies}).generate(spec)
	if err == nil {
		loaded.Topics, err = specs.Bind(spec, found)
	}
	spec.Schemas = loaded
	return spec, err
}

func newFiles(src Source) *files {
	f := &files{Source: src, read: map[string][]byte{}}
	f.New = map[string][]byte{}
	maps.Copy(f.New, src.New)
	return f
}

// languages are in the order in which they take their names in the generated package.
var languages = []struct {
	codec    specs.Codec
	generate schemas.Generate
}{
	{specs.CodecAvro, avro.Generate},
	{specs.CodecProtobuf, protobuf.Generate},
	{specs.CodecJSONSchema, jsonschema.Generate},
}

// A use is the values or the keys of a topic.
type use struct {
	topic string
	isKey bool
	set   int // its index in the request
}

// generate reads every file that spec lists, and all that those import.
func (f *files) generate(spec specs.Spec) (*specs.Schemas, specs.Found, error) {
	loaded := &specs.Schemas{Go: map[string][]byte{}, Names: schemas.Names{}, Files: f.read, New: f.New}
	found := specs.Found{}
	for _, language := range languages {
		sets, uses := setsOf(spec, language.codec)
		if len(sets) == 0 {
			continue
		}
		if err := f.checkListed(sets, language.codec); err != nil {
			return nil, nil, f.located(err)
		}
		result, err := language.generate(schemas.Request{Sets: sets, Read: f.Read, Package: spec.SchemasImport(), Engine: spec.EngineImport(), Names: loaded.Names})
		if err != nil {
			return nil, nil, f.located(err)
		}
		maps.Copy(loaded.Go, result.Go)
		for _, u := range uses {
			of := found[u.topic]
			types := &of.Values
			if u.isKey {
				types = &of.Keys
			}
			for _, t := range result.Types[u.set] {
				*types = append(*types, specs.Type{Type: t, Language: language.codec, Starter: sets[u.set].Package == "" && f.isStarter(t.File, spec.Versioned())})
			}
			found[u.topic] = of
		}
	}
	loaded.Copied = slices.Sorted(slices.Values(f.copied))
	return loaded, found, nil
}

// setsOf returns the distinct sets of files that spec has in one language, and who uses each.
func setsOf(spec specs.Spec, language specs.Codec) (sets []schemas.Set, uses []use) {
	add := func(u use, pkg string, refs ...specs.SchemaRef) {
		set := schemas.Set{Package: pkg}
		for _, ref := range refs {
			if !slices.Contains(set.Files, ref.File) {
				set.Files = append(set.Files, ref.File)
			}
		}
		u.set = slices.IndexFunc(sets, func(other schemas.Set) bool { return other.Package == pkg && slices.Equal(other.Files, set.Files) })
		if u.set < 0 {
			u.set, sets = len(sets), append(sets, set)
		}
		uses = append(uses, u)
	}
	for _, topic := range spec.Topics() {
		format, pkg := spec.Format(topic), ""
		if format.Codec.Language() == language && len(format.Schema) > 0 {
			pkg = format.SchemaPackage
			add(use{topic: topic}, pkg, format.Schema...)
		}
		if format.KeySchema.Language() == language {
			add(use{topic: topic, isKey: true}, pkg, format.KeySchema)
		}
	}
	return sets, uses
}

func (f *files) checkListed(sets []schemas.Set, language specs.Codec) error {
	for _, set := range sets {
		for _, file := range set.Files {
			text, err := f.Read(file)
			switch {
			case isMissing(err) && f.Fresh:
				return fmt.Errorf("the schema %s does not exist: check its path", f.shown(file))
			case isMissing(err):
				return fmt.Errorf("the schema %s does not exist: restore it, or give its new path with %s or in %s", f.shown(file), questions.Flag(specs.KeySchema), questions.AnswersFileName)
			case err != nil:
				return err
			}
			if err := checkLanguage(file, text, language); err != nil {
				return err
			}
		}
	}
	return nil
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// located gives a fault the path that a person can open from the working folder.
func (f *files) located(err error) error {
	fault, ok := errors.AsType[*schemas.Error](err)
	if !ok {
		return err
	}
	cause := fault.Cause
	if project := f.shown("."); project != "." && strings.Contains(cause.Error(), "../") {
		cause = fmt.Errorf("%w (.. is the folder above the project, %s)", cause, project)
	}
	return &schemas.Error{File: f.shown(fault.File), Line: fault.Line, Cause: cause}
}

func (f *files) shown(file string) string {
	full := filepath.FromSlash(file)
	if _, isNew := f.New[file]; isNew || f.Dir == "" || filepath.IsAbs(full) {
		return full
	}
	full = filepath.Join(f.Dir, full)
	if here, err := filepath.Abs("."); err == nil {
		if relative, err := filepath.Rel(here, full); err == nil && len(relative) < len(full) {
			return relative
		}
	}
	return full
}
