package regen

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
)

// onDay returns the options of a kgen that was built from that day's commit.
func onDay(day int, changes questions.Answers) Options {
	opts := options(changes)
	opts.Build = generator.Build{
		Revision: strings.Repeat(fmt.Sprint(day), 40),
		Time:     time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC),
		Digest:   generator.Hash(fmt.Append(nil, day)),
	}
	return opts
}

func projectOfDay(t *testing.T, day int) string {
	dir, opts := generate(t, t.TempDir(), onRedis), onDay(day, questions.Answers{"consumer.workers": "8"})
	opts.AcceptBuild = true
	checkStatus(t, Run(t.Context(), dir, opts), Updated)
	return dir
}

func TestBuildThatGivesTheSameFilesChangesNothing(t *testing.T) {
	dir := projectOfDay(t, 2)
	before := treeOf(t, dir)
	for _, day := range []int{1, 3} {
		r := Run(t.Context(), dir, onDay(day, nil))
		if checkStatus(t, r, Current); len(r.Answers) > 0 {
			t.Errorf("it reports %v", r.Answers)
		}
	}
	checkTree(t, treeOf(t, dir), before)
}

func TestOlderBuildIsRefusedAndNewerOneIsRecorded(t *testing.T) {
	dir, change := projectOfDay(t, 2), questions.Answers{"consumer.workers": "9"}
	before := treeOf(t, dir)
	if r := Run(t.Context(), dir, onDay(1, change)); !strings.Contains(fmt.Sprint(r.Err), "git checkout 222222222222") {
		t.Errorf("it is %s: %v", r.Status, r.Err)
	}
	checkTree(t, treeOf(t, dir), before)

	checkStatus(t, Run(t.Context(), dir, onDay(3, change)), Updated)
	if lock, err := generator.ReadLock(dir); err != nil || lock.Build != onDay(3, nil).Build {
		t.Errorf("the lock has the build %+v (%v)", lock.Build, err)
	}
}

func TestOlderBuildSaysSoWhenItCannotReadTheAnswers(t *testing.T) {
	dir := projectOfDay(t, 2)
	check(t, os.WriteFile(filepath.Join(dir, questions.AnswersFileName), []byte("invented-later: yes\n"), 0o666))
	got := fmt.Sprint(Run(t.Context(), dir, onDay(1, nil)).Err)
	if !strings.Contains(got, "upgrade kgen") || !strings.Contains(got, "invented-later") {
		t.Errorf("got %s, want both the newer build and the key named", got)
	}
}
