package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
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
		dir, err := b.generate(ctx, "--profile "+name+" "+size.Flags)
		if err != nil {
			return nil, err
		}
		if size.Files, size.Lines, err = countOwnedGo(dir); err != nil {
			return nil, fmt.Errorf("measure %s: %w", name, err)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// countOwnedGo counts the Go that a project's lock says is kgen's, without the
// demo and tests. Comments and blank lines count.
func countOwnedGo(dir string) (files, lines int, err error) {
	text, err := os.ReadFile(filepath.Join(dir, ".kgen", "lock.json"))
	if err != nil {
		return 0, 0, err
	}
	var lock struct {
		Files map[string]struct{ Owner string }
	}
	if err := json.Unmarshal(text, &lock); err != nil {
		return 0, 0, err
	}
	for path, file := range lock.Files {
		if file.Owner != "kgen" || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "cmd/demo/") {
			continue
		}
		source, err := os.ReadFile(filepath.Join(dir, path))
		if err != nil {
			return 0, 0, err
		}
		files++
		lines += bytes.Count(source, []byte("\n"))
	}
	return files, lines, nil
}
