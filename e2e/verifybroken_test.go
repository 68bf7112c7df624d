package e2e

import (
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/internal/brokenengine"
	"github.com/kgen/kgen/internal/verify"
)

const (
	durableConsumer = brokenengine.DurableConsumer
	storeConsumer   = brokenengine.StoreConsumer
	transactional   = brokenengine.Transactional
)

var alwaysClaimMany = inProject(brokenengine.AlwaysClaimMany)

// inProject returns edits of the engine as edits of a project's copy of it.
func inProject(edits []brokenengine.Edit) (moved []project.Edit) {
	for _, edit := range edits {
		moved = append(moved, project.Edit{File: "internal/kgen/" + edit.File, Old: edit.Old, New: edit.New})
	}
	return moved
}

func TestVerifyNamesTheFlawOfEachBrokenEngine(t *testing.T) {
	t.Parallel()
	requireFlawsFound(t, brokenengine.Few)
}

func TestMistakesOfTheSoakStillFitTheEngine(t *testing.T) {
	t.Parallel()
	for _, b := range brokenengine.Rest {
		sourceOf(t, brokenProject(b)) // which fails on an edit whose text is not there
	}
}

func brokenProject(b brokenengine.Engine) project.Project {
	return project.Project{Name: "broken-" + strings.ReplaceAll(b.Name, " ", "-"), Flags: b.Flags, Edits: inProject(b.Edits)}
}

func requireFlawsFound(t *testing.T, engines []brokenengine.Engine) {
	atOnce(t, engines, func(b brokenengine.Engine) string { return b.Name }, func(t *testing.T, b brokenengine.Engine) {
		result := subjectOf(t, brokenProject(b)).run(t, verify.Options{Seed: 1, Rate: testRate})
		for _, kind := range b.Want {
			if result.Verdict != verify.Violated || !result.Found(kind) {
				t.Errorf("want a finding of %q:\n%s", kind, describe(result))
			}
		}
		for _, f := range result.Findings {
			t.Logf("%s (%d): %s", f.Kind, f.Count, f.Detail)
		}
	})
}
