package regen

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// everything ends a pattern that matches all the projects under a folder.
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

// isEngineCopy reports whether a folder is a module's copy of the engine, which holds no project.
func isEngineCopy(dir string) bool {
	return strings.HasSuffix("/"+filepath.ToSlash(dir), "/"+specs.EngineDir) && !generator.IsProject(dir)
}

func search(top string) (dirs []string, err error) {
	err = fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(top, filepath.FromSlash(name))
		switch {
		case err != nil && name == ".":
			return fmt.Errorf("%s cannot be searched: %w", top, err)
		case err != nil:
			dirs = append(dirs, path) // it may hide a project, so it is reported as one that failed
		case entry.IsDir() && entry.Name() == generator.RecordsDir:
			if generator.IsProject(filepath.Dir(path)) {
				dirs = append(dirs, filepath.Dir(path)) // its kgen.yaml may have been deleted
			}
			return fs.SkipDir
		case entry.IsDir() && name != "." && (generator.IsIgnored(entry.Name()) || isEngineCopy(path)):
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

// Run is RunAll for the project in dir, and returns only its result.
func Run(ctx context.Context, dir string, opts Options) Result {
	return RunAll(ctx, []string{dir}, opts)[0]
}

// RunAll regenerates the projects in dirs, and every other that shares a Go
// module with one of them. Modules run in parallel. The results for dirs come
// first, in their order.
func RunAll(ctx context.Context, dirs []string, opts Options) []Result {
	var batches [][]string // the named projects of each module
	batchOf := map[string]int{}
	for _, dir := range dirs {
		root := generator.HostOf(dir).Dir
		if !generator.IsProject(dir) {
			batches = append(batches, []string{dir}) // it fails alone
		} else if i, seen := batchOf[root]; seen {
			batches[i] = append(batches[i], dir)
		} else {
			batchOf[root], batches = len(batches), append(batches, []string{dir})
		}
	}
	shared := new(cache)
	modules := make([][]Result, len(batches))
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, named := range batches {
		group.Go(func() error {
			if modules[i] = runModule(ctx, named, opts, shared); opts.Brief {
				abridge(modules[i])
			}
			return nil
		})
	}
	_ = group.Wait() // each result has its own error

	rank := map[string]int{} // 0, and so last, for a project that was not named
	for i, dir := range dirs {
		rank[dir] = i - len(dirs)
	}
	results := slices.Concat(modules...)
	slices.SortStableFunc(results, func(a, b Result) int { return rank[a.Dir] - rank[b.Dir] })
	return results
}

// abridge drops what a report without diffs has no use for. An outdated engine alone is
// megabytes for each module.
func abridge(results []Result) {
	for i := range results {
		r := &results[i]
		r.Spec, r.Team = specs.Spec{Profile: r.Spec.Profile}, generator.Team{}
		for j := range r.Steps {
			r.Steps[j].Before, r.Steps[j].After = nil, nil
		}
	}
}
