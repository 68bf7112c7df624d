package regen

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
)

// everything ends a pattern that stands for all the projects under a folder.
const everything = "..."

// IsPattern reports whether arg is DIR/..., not one project's folder.
func IsPattern(arg string) bool { return filepath.Base(arg) == everything }

// Expand returns the folders that args name, each project once. A pattern is
// searched as Go searches it, without following links.
func Expand(args []string) ([]string, error) {
	var dirs []string
	seen := map[string]bool{}
	for _, arg := range args {
		found := []string{filepath.Clean(arg)}
		if IsPattern(arg) {
			var err error
			if found, err = search(filepath.Dir(arg)); err != nil {
				return nil, err
			}
		}
		for _, dir := range found {
			identity, _ := filepath.Abs(dir) // Run reports a folder that cannot be reached
			if resolved, err := filepath.EvalSymlinks(identity); err == nil {
				identity = resolved
			}
			if !seen[identity] {
				seen[identity], dirs = true, append(dirs, dir)
			}
		}
	}
	return dirs, nil
}

func search(top string) (dirs []string, err error) {
	err = fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(top, filepath.FromSlash(name))
		switch {
		case err != nil && name == ".":
			return fmt.Errorf("%s cannot be searched: %w", top, err)
		case err != nil:
			dirs = append(dirs, path) // it may hide a project, so it is reported as one that failed
		case entry.IsDir() && name != "." && (ignoredByGo(entry.Name()) || strings.EqualFold(entry.Name(), "node_modules")):
			return fs.SkipDir
		case entry.Name() == questions.AnswersFileName:
			dirs = append(dirs, filepath.Dir(path))
		}
		return nil
	})
	if err == nil && len(dirs) == 0 {
		err = fmt.Errorf("no folder under %s has a %s: name one that holds kgen's projects", top, questions.AnswersFileName)
	}
	return dirs, err
}

// RunAll regenerates projects in parallel, and returns their results in order.
func RunAll(ctx context.Context, dirs []string, opts Options) []Result {
	results := make([]Result, len(dirs))
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	// Packages of one module write the same go.mod, so they take turns.
	turns := map[string]*sync.Mutex{}
	for i, dir := range dirs {
		module := generator.ModuleDir(dir)
		if turns[module] == nil || module == "" || opts.DryRun {
			turns[module] = new(sync.Mutex)
		}
		turn := turns[module]
		group.Go(func() error {
			turn.Lock()
			defer turn.Unlock()
			results[i] = Run(ctx, dir, opts)
			return nil
		})
	}
	_ = group.Wait() // each result has its own error
	return results
}
