//go:build projects

package templates_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kgen/kgen/questions"
)

func TestUnitTestExamplesRun(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/unit-tests.md")
	if err != nil {
		t.Fatal(err)
	}
	var examples []byte
	for _, example := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(manual, -1) {
		examples = append(examples, example[1]...)
	}
	dir, _ := generate(t, questions.Answers{"semantics": "exactly-once", "dedupe": "sqlite", "role": "processor"})
	if err := os.WriteFile(filepath.Join(dir, "internal", "app", "manual_test.go"), examples, 0o644); err != nil {
		t.Fatal(err)
	}
	out := run(t, dir, "go", "test", "-v", "./internal/app")
	for _, name := range []string{"TestRedelivery", "TestOutputWaitsForTheFraudCheck"} {
		if !strings.Contains(out, "--- PASS: "+name+" ") {
			t.Errorf("%s did not run:\n%s", name, out)
		}
	}
}
