package regen

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/specs"
)

// This file keeps the time and the memory of a run in proportion to its projects.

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

// isEngineCopy reports whether a folder is a module's copy of the engine, which holds no project.
func isEngineCopy(dir string) bool {
	return strings.HasSuffix("/"+filepath.ToSlash(dir), "/"+specs.EngineDir) && !generator.IsProject(dir)
}

// renderAll renders the projects side by side. No project's rendering depends on another's.
func (m *module) renderAll(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range m.projects {
		group.Go(func() error {
			p.Err = p.render(ctx)
			return nil
		})
	}
	_ = group.Wait() // each project has its own error
}
