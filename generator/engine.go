package generator

import (
	"bytes"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"strings"

	"github.com/kgen/kgen"
	"github.com/kgen/kgen/templates"
)

const (
	// EnginePath is the import path of the engine in kgen's own module.
	EnginePath = kgenModule + "/engine"
	// EngineDir is where a module has its copy of the engine.
	EngineDir = "internal/kgen"
)

// engineFor returns a copy of each engine package that files import, directly or
// not, under the import path prefix. Nothing else in a copy changes.
func engineFor(files Files, prefix string) (Files, error) {
	var engine Files
	copied := make(map[string]bool)
	for queue := files; len(queue) > 0; queue = queue[1:] {
		names, err := importsUnder(queue[0], prefix)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if copied[name] {
				continue
			}
			copied[name] = true
			added, err := enginePackage(name, prefix)
			if err != nil {
				return nil, fmt.Errorf("render %s: %w", queue[0].Path, err)
			}
			engine, queue = append(engine, added...), append(queue[:len(queue):len(queue)], added...)
		}
	}
	return engine, nil
}

// importsUnder returns the imports of a Go file that begin with prefix, without it.
func importsUnder(f File, prefix string) (names []string, err error) {
	if path.Ext(f.Path) != ".go" {
		return nil, nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), f.Path, f.Content, parser.ImportsOnly|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		if name, under := strings.CutPrefix(importPath(spec), prefix+"/"); under {
			names = append(names, name)
		}
	}
	return names, nil
}

// enginePackage returns a package's files, without its tests.
func enginePackage(name, prefix string) (Files, error) {
	entries, err := fs.ReadDir(kgen.Source, path.Join("engine", name))
	if err != nil {
		return nil, fmt.Errorf("the engine has no package %s", name)
	}
	var files Files
	for _, entry := range entries {
		if entry.IsDir() || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		text, err := kgen.Source.ReadFile(path.Join("engine", name, entry.Name()))
		if err != nil {
			return nil, err
		}
		to := path.Join(EngineDir, name, entry.Name())
		text = bytes.ReplaceAll(text, []byte(`"`+EnginePath+"/"), []byte(`"`+prefix+"/"))
		files = append(files, File{to, templates.Kgen, withNotice(to, templates.Kgen, text)})
	}
	return files, nil
}
