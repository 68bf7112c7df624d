package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const platformDocs = "../../docs/platform"

// runJob runs the kgen command lines of a workflow's job, and returns the first failure.
func runJob(t *testing.T, dir, workflow, job string) error {
	t.Helper()
	var parsed struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	must(t, yaml.Unmarshal([]byte(textOf(t, workflow)), &parsed))
	ran := false
	for _, step := range parsed.Jobs[job].Steps {
		if !strings.HasPrefix(step.Run, "kgen ") {
			continue
		}
		cmd := command(t, dir, "sh", "-ec", step.Run)
		cmd.Env, ran = append(os.Environ(), "RUNNER_TEMP="+t.TempDir()), true
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Logf("%s:\n%s", step.Run, out)
			return err
		}
	}
	if !ran {
		t.Fatalf("the job %s of %s runs no kgen", job, workflow)
	}
	return nil
}

// A service is generated from a team's profile and edited, the profile changes,
// and the documented workflow notices and updates it.
func TestProfileChangeReachesAnEditedService(t *testing.T) {
	t.Parallel()
	repo, workflow := t.TempDir(), filepath.Join(platformDocs, "workflow.yml")
	must(t, os.CopyFS(filepath.Join(repo, "profiles"), os.DirFS(filepath.Join(platformDocs, "profiles"))))
	succeed(t, command(t, repo, "kgen", "new", "services/orders", "--module", "example.com/orders", "--profiles", "profiles", "--profile", "ledger"))
	dir := filepath.Join(repo, "services", "orders")

	// The dependency is one of this module's, so that it needs no download.
	const dependency = "github.com/kballard/go-shellquote"
	sums := regexp.MustCompile(`(?m)^`+dependency+` (\S+).*\n`).FindAllStringSubmatch(textOf(t, "../../go.sum"), -1)
	edits := map[string][2]string{
		"internal/app/handler.go": {"\n)\n", "\n\t\"" + dependency + "\"\n)\n\nvar _ = shellquote.Join\n"},
		"Makefile":                {"\nlint:\n", "\nours:\n\ttrue\n\nlint:\n"},
		"go.mod":                  {"\nrequire (\n", "\nrequire (\n\t" + dependency + " " + sums[0][1] + "\n"},
		"go.sum":                  {"", sums[0][0] + sums[1][0]},
	}
	for name, edit := range edits {
		editFile(t, filepath.Join(dir, name), edit[0], edit[1])
	}
	must(t, runJob(t, repo, workflow, "check"))

	editFile(t, filepath.Join(repo, "profiles", "ledger.yaml"), "value: 5s", "value: 7s")
	editFile(t, filepath.Join(repo, "profiles", "templates", "Makefile.tmpl"), "release: test", "release: lint test")
	if err := runJob(t, repo, workflow, "check"); err == nil || err.Error() != "exit status 1" {
		t.Fatalf("the check gave %v", err)
	}
	must(t, runJob(t, repo, workflow, "update"))
	must(t, runJob(t, repo, workflow, "check"))

	edits["internal/kafka/settings.go"] = [2]string{1: "7 * time.Second"}
	for name, edit := range edits {
		if !strings.Contains(textOf(t, dir, name), edit[1]) {
			t.Errorf("%s lacks %q", name, edit[1])
		}
	}
	if !strings.Contains(textOf(t, dir, "Makefile"), "release: lint test") {
		t.Error("the Makefile lacks the profile's change")
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-o", os.DevNull, "./cmd/orders") // slow with a cold cache
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
	succeed(t, build)
}

func TestEveryChoiceOfTheBackstageTemplateGenerates(t *testing.T) {
	t.Parallel()
	type choices struct{ Enum []string }
	var template struct {
		Spec struct {
			Parameters []struct {
				Dependencies struct {
					Profile struct {
						OneOf []struct {
							Properties struct{ Profile, Dedupe choices }
						} `yaml:"oneOf"`
					}
				}
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(textOf(t, platformDocs, "backstage", "template.yaml")), &template))
	profiles, generated := publishProfiles(t), 0
	for _, option := range template.Spec.Parameters[0].Dependencies.Profile.OneOf {
		for _, profile := range option.Properties.Profile.Enum {
			for _, store := range option.Properties.Dedupe.Enum {
				dir := t.TempDir()
				must(t, os.CopyFS(dir, os.DirFS(filepath.Join(platformDocs, "backstage", "skeleton"))))
				for key, value := range map[string]string{"module": "github.com/acme/orders", "profile": profile, "dedupe": store, "topic": "on", "profiles": profiles + "#v1"} {
					editFile(t, filepath.Join(dir, "kgen.yaml"), "${{ values."+key+" | dump }}", strconv.Quote(value))
				}
				must(t, runJob(t, dir, filepath.Join(dir, ".github", "workflows", "generate.yml"), "generate"))
				if lock := textOf(t, dir, ".kgen", "lock.json"); !strings.Contains(lock, `"topic.partitions": "12"`) {
					t.Errorf("%s with %s does not follow the policy:\n%s", profile, store, lock)
				}
				generated++
			}
		}
	}
	if generated != 5 {
		t.Errorf("the form has %d combinations, want 5", generated)
	}
}

// publishProfiles returns the URL of a repository that has the example profiles at the tag v1.
func publishProfiles(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(platformDocs, "profiles"))))
	publish := command(t, dir, "sh", "-ec", "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm v1 && git tag v1")
	publish.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	succeed(t, publish)
	return "file://" + dir
}
