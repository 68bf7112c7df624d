// Package fleet looks at many projects together. It finds where they disagree about a
// topic or share a name, which none of them can see alone, and draws their topics.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/regen"
)

// A Fleet is a set of projects that are taken to use one Kafka cluster.
type Fleet struct {
	Projects []Project
	Topics   []Topic // by name
	// Mismatches follow from the projects' answers. Warnings depend on the teams' code, or
	// on how the projects are deployed.
	Mismatches, Warnings []Finding
}

// Survey reads the projects in and under folders, and checks each as regen --check does.
// It writes nothing.
func Survey(ctx context.Context, folders []string, finder *generator.Finder) (Fleet, error) {
	dirs, err := search(folders)
	if err != nil {
		return Fleet{}, err
	}
	checks := regen.RunAll(ctx, dirs, regen.Options{Finder: finder, DryRun: true, Brief: true})
	projects, schemas := make([]Project, len(dirs)), new(schemaSet)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, dir := range dirs {
		group.Go(func() error {
			projects[i] = readProject(dir, schemas)
			projects[i].Check = checks[i]
			if team, err := finder.Copied(dir); err == nil { // the check reports a damaged copy
				projects[i].ProfilesCommit = team.Commit
			}
			return nil
		})
	}
	_ = group.Wait() // each project has its own error
	return compare(projects), nil
}

func search(folders []string) ([]string, error) {
	var patterns []string
	for _, folder := range folders {
		if regen.IsPattern(folder) {
			folder = filepath.Dir(folder)
		}
		switch info, err := os.Stat(folder); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%s does not exist: name a folder that holds kgen's projects", folder)
		case err == nil && !info.IsDir():
			return nil, fmt.Errorf("%s is not a folder: name one that holds kgen's projects", folder)
		}
		patterns = append(patterns, filepath.Join(folder, "..."))
	}
	return regen.Expand(patterns)
}

func compare(projects []Project) Fleet {
	f := Fleet{Projects: projects, Topics: topicsOf(projects)}
	var found findings
	for _, t := range f.Topics {
		found.checkTopic(t)
	}
	found.checkNames(projects, f.Topics)
	f.Mismatches, f.Warnings = found.sorted()
	return f
}
