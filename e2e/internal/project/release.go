package project

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
)

// releaseCommit is the first release. Its projects and its data must open in every later kgen.
const releaseCommit = "e1d3002b9f727ab9a82c110997c42143dc55dfdc"

// Released returns the project as the release generates it.
func (p Project) Released() Project {
	p.Name, p.released = p.Name+"@release", true
	return p
}

// Upgraded returns a project as it is after some edits, if any, and kgen regen. All
// its upgrades must make the same edits.
func (p Project) Upgraded(edits ...Edit) Project {
	p.Name, p.upgraded, p.later = p.Name+"+regen", true, edits
	return p
}

// BuildRelease builds kgen in dir from the history of the repository at root, and returns its path.
func BuildRelease(ctx context.Context, root, dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	archive := filepath.Join(dir, "source.tar")
	if err := run(ctx, root, "git", "archive", "--output", archive, releaseCommit); err != nil {
		return "", fmt.Errorf("the release must be in this checkout's history, and git fetch --unshallow adds it to a shallow one: %w", err)
	}
	if err := run(ctx, dir, "tar", "-xf", archive); err != nil {
		return "", err
	}
	return buildKgen(ctx, dir, dir)
}

// regenerate runs kgen regen, which must leave nothing to settle, and the team's
// code as it is. After edits it may add files there.
func (b *Builder) regenerate(ctx context.Context, dir string, edits []Edit) error {
	for _, edit := range edits {
		if err := edit.apply(dir); err != nil {
			return err
		}
	}
	app := os.DirFS(filepath.Join(dir, "internal", "app"))
	before, err := readFiles(app)
	if err != nil {
		return err
	}
	if err := run(ctx, dir, b.kgen, "regen"); err != nil {
		return err
	}
	after, err := readFiles(app)
	if err != nil {
		return err
	}
	if len(edits) > 0 {
		maps.DeleteFunc(after, func(path, _ string) bool { return before[path] == "" })
	}
	if !maps.Equal(before, after) {
		return fmt.Errorf("kgen regen changed internal/app in %s", dir)
	}
	return run(ctx, dir, b.kgen, "regen", "--check")
}

// readFiles returns the text of each file by its path.
func readFiles(folder fs.FS) (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, path)
		files[path] = string(text)
		return err
	})
}
