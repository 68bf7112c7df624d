package generator

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// SchemasPath is where a project keeps its schema files as kgen last read them.
const SchemasPath = RecordsDir + "/schemas.json"

const schemasVersion = 1

type schemasRecord struct {
	Version int `json:"version"`
	// Files has the lines of each, by its path from the project, so that a change is a small diff.
	Files map[string][]string `json:"files"`
}

// LoadSchemas reads the schemas that spec names, for a project in dir. It returns spec
// with their types, and with the answers that follow from them. A spec that has schemas
// needs this after InModule, and before it is rendered.
func LoadSchemas(catalog *profiles.Catalog, spec specs.Spec, dir string, src load.Source) (specs.Spec, error) {
	src.Dir = RealPath(dir)
	if !src.Fresh {
		src.Copies, _ = ReadSchemaCopies(dir) // regen replaces a damaged record
	}
	return load.Schemas(spec, catalog.Resolve, src)
}

// WithRecordedSchemas returns spec with the schemas that the code in dir was generated from.
func WithRecordedSchemas(dir string, spec specs.Spec) (specs.Spec, error) {
	if !spec.HasSchemas() {
		return spec, nil
	}
	copies, err := ReadSchemaCopies(dir)
	if err == nil {
		spec, err = load.Copied(spec, copies)
	}
	if err != nil {
		return spec, fmt.Errorf("%s does not have the project's schemas (%w): run kgen regen first", filepath.Join(dir, filepath.FromSlash(SchemasPath)), err)
	}
	return spec, nil
}

// ReadSchemaCopies returns the schema files of the project in dir as kgen last read them.
func ReadSchemaCopies(dir string) (map[string][]byte, error) {
	text, err := ReadFile(dir, SchemasPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it is missing")
	} else if err != nil {
		return nil, err
	}
	var record schemasRecord
	if err := json.Unmarshal(merge.Plain(text), &record); err != nil {
		return nil, err
	} else if record.Version != schemasVersion {
		return nil, fmt.Errorf("its format is %d, not %d", record.Version, schemasVersion)
	}
	copies := make(map[string][]byte, len(record.Files))
	for name, lines := range record.Files {
		copies[name] = []byte(strings.Join(lines, "\n"))
	}
	return copies, nil
}

// schemaFiles returns the generated types, the schema files that are new, and the record.
func schemaFiles(spec specs.Spec) (files Files, _ error) {
	if spec.Schemas == nil {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Schemas.Go)) {
		files = append(files, File{Path: path.Join(spec.SchemasDir(), name), Owner: templates.Kgen, Content: withNotice(name, templates.Kgen, spec.Schemas.Go[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Schemas.New)) {
		files = append(files, File{Path: name, Owner: templates.Team, Content: spec.Schemas.New[name]})
	}
	record := schemasRecord{schemasVersion, map[string][]string{}}
	for name, text := range spec.Schemas.Files {
		record.Files[name] = strings.Split(string(text), "\n")
	}
	text, err := json.MarshalIndent(record, "", "  ")
	return append(files, File{Path: SchemasPath, Owner: templates.Kgen, Content: append(text, '\n')}), err
}
