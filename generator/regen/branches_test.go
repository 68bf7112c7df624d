package regen

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
)

// A repository holds a project, whose branches main and other have each been regenerated and edited.
type repository struct {
	*testing.T
	dir string
}

func (r repository) try(args ...string) (string, error) {
	cmd := exec.CommandContext(r.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (r repository) git(args ...string) string {
	r.Helper()
	out, err := r.try(args...)
	if err != nil {
		r.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return out
}

func (r repository) commit() {
	r.git("add", "-A")
	r.git("commit", "-qm", "Work")
}

func addNotes(t *testing.T, dir string, ours, theirs bool) {
	text := readFile(t, dir, "README.md")
	if ours {
		text = "Ours.\n\n" + text
	}
	if theirs {
		text += "\nTheirs.\n"
	}
	writeFile(t, dir, "README.md", text)
}

func diverged(t *testing.T, start, ours, theirs questions.Answers) repository {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	r := repository{t, generate(t, t.TempDir(), start)}
	r.git("init", "-qb", "main")
	r.commit()
	r.git("checkout", "-qb", "other")
	check(t, Run(t.Context(), r.dir, options(theirs)).Err)
	addNotes(t, r.dir, false, true)
	r.commit()
	r.git("checkout", "-q", "main")
	check(t, Run(t.Context(), r.dir, options(ours)).Err)
	addNotes(t, r.dir, true, false)
	r.commit()
	return r
}

func withoutGit(tree map[string]string) map[string]string {
	maps.DeleteFunc(tree, func(name, _ string) bool { return strings.HasPrefix(name, ".git/") })
	return tree
}

// merges are the ways in which people merge other into main. Each leaves kgen.yaml to be settled.
var merges = map[string]func(repository){
	"markers": func(r repository) { _, _ = r.try("merge", "other") },
	"rebase":  func(r repository) { _, _ = r.try("-c", "merge.conflictStyle=diff3", "rebase", "other") },
	"squash":  func(r repository) { _, _ = r.try("merge", "--squash", "other") },
	"their records": func(r repository) {
		_, _ = r.try("merge", "other")
		r.git("checkout", "other", "--", generator.RecordsDir, generator.GuaranteesPath, generator.GoMod, generator.GoSum)
	},
	"our hunks, committed": func(r repository) {
		if _, err := r.try("merge", "-X", "ours", "other"); err != nil {
			r.commit()
		}
	},
	"without git": func(r repository) {
		_, _ = r.try("merge", "other")
		check(r.T, os.RemoveAll(filepath.Join(r.dir, ".git")))
	},
}

func TestRegenSettlesAMerge(t *testing.T) {
	t.Parallel()
	ours := questions.Answers{"consumer.workers": "8", "spool": "redis"}
	theirs := questions.Answers{"consumer.max_attempts": "5", "group": "billing", "tracing": "api"}
	whole := generate(t, t.TempDir(), plain)
	checkStatus(t, Run(t.Context(), whole, options(ours.With(theirs))), Updated)
	addNotes(t, whole, true, true)
	want, original := treeOf(t, whole), diverged(t, plain, ours, theirs)
	for name, merge := range merges {
		t.Run(name, func(t *testing.T) {
			r := repository{t, t.TempDir()}
			r.git("clone", "-q", "--mirror", original.dir, ".git")
			r.git("config", "core.bare", "false")
			r.git("reset", "-q", "--hard")
			merge(r)
			if name == "markers" {
				checkSaid(t, dryRun(t, r.dir), "kgen.yaml: it has the conflicts of a merge")
			}
			writeFile(t, r.dir, questions.AnswersFileName, want[questions.AnswersFileName])
			if name != "without git" { // git has merged that line of the lock
				checkSaid(t, dryRun(t, r.dir), "The group changes from orders to billing")
			}
			checkStatus(t, Run(t.Context(), r.dir, options(nil)), Updated)
			have := withoutGit(treeOf(t, r.dir))
			if name == "without git" {
				maps.DeleteFunc(have, func(name, _ string) bool { return strings.HasPrefix(name, keptDir) })
			}
			checkTree(t, have, want)
			checkStatus(t, dryRun(t, r.dir), Current)
		})
	}
}

func TestAMergeHidesNoEdit(t *testing.T) {
	t.Parallel()
	r := diverged(t, plain, questions.Answers{"consumer.workers": "8"}, questions.Answers{"consumer.workers": "9"})
	editFile(t, r.dir, "internal/kafka/settings.go", "package kafka", "package kafka // mine")
	writeFile(t, r.dir, "README.md", readFile(t, r.dir, "README.md")+"\nMore of ours.\n")
	r.commit()
	merges["markers"](r)
	r.git("checkout", "--ours", questions.AnswersFileName)
	result := Run(t.Context(), r.dir, options(nil))
	checkStatus(t, result, Stopped)
	checkSaid(t, result, "settings.go: It is kgen's, and was edited")
	checkSaid(t, result, "README.md: It has a conflict from a merge, which involves your own edits")
}
