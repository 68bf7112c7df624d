package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const asyncAPIParserVar = "KGEN_ASYNCAPI_PARSER"

func TestReferenceParserAcceptsTheAsyncAPIDocuments(t *testing.T) {
	t.Parallel()
	modules := filepath.Join(os.Getenv(asyncAPIParserVar), "node_modules")
	if _, err := os.Stat(modules); err != nil {
		t.Fatalf("%v: use make e2e, or set %s to the folder that make servers fills", err, asyncAPIParserVar)
	}
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	// The last document shows that the parser can refuse one.
	out := shell(t, t.TempDir(), `
		for answers in "$ROOT"/asyncapi/testdata/services/*.yaml; do
			name=$(basename "$answers" .yaml)
			"$KGEN" new "$name" --answers "$answers" >/dev/null
			"$KGEN" asyncapi "$name" >"$name.yaml"
		done
		sed 's/action: send/action: publish/' plain.yaml >broken.yml
		"$NODE" "$ROOT/e2e/testdata/asyncapi/validate.js" *.yaml broken.yml`,
		"ROOT="+root, "KGEN="+lab.Builder.Kgen(), "NODE="+tool(t, "node"), "NODE_PATH="+modules)

	services, _ := filepath.Glob(filepath.Join(root, "asyncapi/testdata/services/*.yaml"))
	want := []string{"plain.yaml: valid: send orders, receive orders\n", "broken.yml: invalid"}
	for _, path := range services {
		want = append(want, filepath.Base(path)+": valid")
	}
	for _, line := range want {
		if !strings.Contains(out, line) {
			t.Fatalf("want %q in:\n%s", line, out)
		}
	}
}
