//go:build synctests

package simulation

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/brokenengine"
	"github.com/kgen/kgen/internal/verify/history"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

var (
	breaks  = flag.Bool("broken", false, "build each broken engine, and require that its mistake is found")
	mistake = flag.String("mistake", "", "the name of the broken engine that this test was built with")
)

// beyondReach has the mistakes that the simulation cannot express, each with the reason.
var beyondReach = map[string]string{
	"an outage of the registry blamed on the record": "no service here has a schema registry",
}

// maxSchedules is how many schedules may be needed to find a mistake.
const maxSchedules = 1000

func TestBrokenEnginesAreCaught(t *testing.T) {
	for _, engine := range brokenengine.All() {
		t.Run(engine.Name, func(t *testing.T) {
			overlay := overlayOf(t, engine) // which fails if an edit no longer fits
			if why := beyondReach[engine.Name]; why != "" {
				t.Skip(why)
			}
			if !*breaks {
				return
			}
			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-tags", "synctests", "-vet=off",
				"-count=1", "-v", "-run", "^TestMistakeIsFound$", ".", "-mistake", engine.Name).CombinedOutput()
			if err != nil || !strings.Contains(string(out), "--- PASS: TestMistakeIsFound") {
				t.Fatalf("%v\n%s", err, out)
			}
			for line := range strings.Lines(string(out)) {
				if _, found, ok := strings.Cut(line, "found "); ok {
					t.Log(strings.TrimSpace(found))
				}
			}
		})
	}
}

// overlayOf returns the path of a file for go build's -overlay.
func overlayOf(t *testing.T, engine brokenengine.Engine) string {
	t.Helper()
	dir, replace := t.TempDir(), map[string]string{}
	for _, edit := range engine.Edits {
		original, err := filepath.Abs(filepath.Join("..", "..", "engine", edit.File))
		if err != nil {
			t.Fatal(err)
		}
		from, edited := replace[original]
		if !edited {
			from = original
		}
		text, err := os.ReadFile(from)
		if err != nil || !strings.Contains(string(text), edit.Old) {
			t.Fatalf("engine/%s has no %q: %v", edit.File, edit.Old, err)
		}
		replace[original] = filepath.Join(dir, strings.ReplaceAll(edit.File, "/", "_"))
		write(t, replace[original], []byte(strings.Replace(string(text), edit.Old, edit.New, 1)))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		t.Fatal(err)
	}
	return write(t, filepath.Join(dir, "overlay.json"), overlay)
}

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// TestMistakeIsFound runs the usual seeds, from the first, but passes over those whose
// service does not use the broken part.
func TestMistakeIsFound(t *testing.T) {
	all := brokenengine.All()
	i := slices.IndexFunc(all, func(e brokenengine.Engine) bool { return e.Name == *mistake })
	if i < 0 {
		t.Skip("TestBrokenEnginesAreCaught runs this")
	}
	like, missing := specOf(t, all[i].Flags), slices.Clone(all[i].Want)
	for seed, ran := uint64(1), 0; len(missing) > 0; seed++ {
		s := Draw(seed)
		if spec := s.Service.Spec; spec.Profile != like.Profile || !spec.Consumes() ||
			like.RetriesDurably() && !spec.RetriesDurably() || len(spec.Inputs) < len(like.Inputs) {
			continue
		}
		if ran++; ran > maxSchedules {
			t.Fatalf("%d schedules show no finding of %q", maxSchedules, missing)
		}
		result := Run(t, s)
		missing = slices.DeleteFunc(missing, func(kind history.Kind) bool {
			if result.Found(kind) {
				t.Logf("found %q in schedule %d, of seed %d", kind, ran, seed)
			}
			return result.Found(kind)
		})
		if len(missing) == 0 {
			requireShrinks(t, s, result)
		}
	}
}

// requireShrinks checks the report of a real failure.
func requireShrinks(t *testing.T, s Schedule, result Result) {
	t.Helper()
	shrunk, again := Shrink(t, s, result)
	if report := Describe(shrunk, again); !again.Found(result.Findings[0].Kind) || !strings.Contains(report, "-run TestReplay -seed ") {
		t.Errorf("shrinking lost the finding of %q:\n%s", result.Findings[0].Kind, report)
	}
	t.Logf("found that %d of its %d faults suffice", len(shrunk.Faults), len(s.Faults))
}

// specOf resolves the flags of kgen new, apart from those for one input.
func specOf(t *testing.T, flags string) specs.Spec {
	t.Helper()
	answers := questions.Answers{specs.KeyModule: "example.com/shop"}
	for pair := range slices.Chunk(strings.Fields(flags), 2) {
		if key := strings.TrimPrefix(pair[0], "--"); key != questions.InputFlag {
			answers[key] = strings.TrimPrefix(answers[key]+","+pair[1], ",")
		}
	}
	spec, err := profiles.Resolve(answers)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}
