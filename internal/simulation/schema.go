package simulation

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
	"testing/fstest"
	"text/template"

	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// A schema is a project's migrations, and the empty database that they make.
type schema struct {
	migrations fstest.MapFS
	image      []byte
}

var schemas sync.Map // of functions, by what decides a project's migrations

// schemaOf returns nil for a service without a database.
func schemaOf(spec specs.Spec) (*schema, error) {
	if !spec.HasSQL() {
		return nil, nil
	}
	key := [...]bool{spec.Atomic(), spec.Leased(), spec.Versioned(), spec.HasOutbox()}
	known, _ := schemas.LoadOrStore(key, sync.OnceValues(func() (*schema, error) { return migrate(spec) }))
	return known.(func() (*schema, error))()
}

func migrate(spec specs.Spec) (*schema, error) {
	sources, err := templates.Select(spec)
	if err != nil {
		return nil, err
	}
	s := &schema{migrations: fstest.MapFS{}}
	for _, source := range sources {
		if isMigration, _ := path.Match("migrations/*.up.sql", source.Path); !isMigration {
			continue
		}
		var script bytes.Buffer
		parsed, err := template.New(source.Path).Funcs(templates.Funcs).Parse(string(source.Text))
		if err == nil {
			err = parsed.Execute(&script, source.Data(spec))
		}
		if err != nil {
			return nil, err
		}
		s.migrations[path.Base(source.Path)] = &fstest.MapFile{Data: script.Bytes()}
	}

	db, err := openSQLite()
	if err != nil {
		return nil, err
	}
	defer db.close()
	for _, name := range slices.Sorted(maps.Keys(s.migrations)) {
		if _, err := db.exec(string(s.migrations[name].Data), nil); err != nil {
			return nil, fmt.Errorf("applying %s: %w", name, err)
		}
	}
	if _, err := db.exec(`CREATE TABLE effects (seq integer PRIMARY KEY, name text NOT NULL)`, nil); err != nil {
		return nil, err
	}
	s.image, err = db.conn.Serialize()
	return s, err
}
