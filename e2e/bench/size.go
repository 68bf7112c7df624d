package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kgen/kgen/e2e/bench/report"
)

// sizeRow is the name by which -only chooses the sizes.
const sizeRow = "size"

// sizeFlags are the answers that a profile leaves open.
var sizeFlags = map[string]string{
	"deduplicated":       "--dedupe redis",
	"delayed":            "--delay 30m",
	"exactly-once-kafka": "--role processor",
	"exactly-once-store": "--dedupe postgres",
	"outbox":             "--outbox postgres",
	"versioned":          "--dedupe postgres",
	"webhook":            "--dedupe sqlite",
}

// sizes generates each built-in profile, and measures it.
func (b *builder) sizes(ctx context.Context) ([]report.Size, error) {
	profiles, err := os.ReadDir(filepath.Join(b.root, "profiles", "builtin"))
	if err != nil {
		return nil, err
	}
	var sizes []report.Size
	for _, file := range profiles {
		name := strings.TrimSuffix(file.Name(), ".yaml")
		size := report.Size{Profile: name, Flags: sizeFlags[name]}
		dir, err := service{flags: "--profile " + name + " " + size.Flags}.generate(ctx, b)
		if err != nil {
			return nil, err
		}
		if err := countGo(dir, &size); err != nil {
			return nil, fmt.Errorf("measure %s: %w", name, err)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// countGo counts a project's Go, without its tests. Comments and blank lines count.
func countGo(dir string, size *report.Size) error {
	project := os.DirFS(dir)
	return fs.WalkDir(project, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(project, name)
		if lines := bytes.Count(source, []byte("\n")); strings.HasPrefix(name, "internal/kgen/") {
			size.EngineLines += lines
		} else {
			size.Files, size.Lines = size.Files+1, size.Lines+lines
		}
		return err
	})
}
