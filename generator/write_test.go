package generator

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/templates"
)

func planOf(t *testing.T, dir string, files Files) Plan {
	t.Helper()
	plan, err := planFolder(dir, files)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func write(t *testing.T, dir string, files Files) {
	t.Helper()
	if err := planOf(t, dir, files).Write(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func checkTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	have := readTree(t, dir)
	for path, text := range want {
		if got, ok := have[path]; !ok || got != text {
			t.Errorf("%s holds %.200q, want %.200q", path, got, text)
		}
	}
	for path := range have {
		if _, ok := want[path]; !ok {
			t.Errorf("%s should not exist", path)
		}
	}
}

func TestWriteCreatesMissingParents(t *testing.T) {
	root, files := t.TempDir(), filesOf(t, nil)
	write(t, filepath.Join(root, "services", "orders"), files)
	checkTree(t, root, treeOf(files, "services/orders"))
}

func TestFreshCloneKeepsItsText(t *testing.T) {
	dir := t.TempDir()
	clone := map[string]string{
		".git/HEAD":      "ref: refs/heads/main\n",
		"LICENSE":        "Ours.\n",
		"README.md":      "# orders\r\nTakes orders.",
		".gitignore":     "*.log\n/bin/\n",
		".gitattributes": "*.bat eol=crlf\n",
	}
	writeTree(t, dir, clone)
	files := Files{
		{Path: ".gitattributes", Owner: templates.Shared, Content: []byte("* eol=lf\n")},
		{Path: ".gitignore", Owner: templates.Shared, Content: []byte("/bin/\n*.db\n")},
		{Path: "README.md", Owner: templates.Shared, Content: []byte("Run make.\n")},
	}
	want := maps.Clone(clone)
	want["README.md"] = "# orders\r\nTakes orders.\r\n\r\nRun make.\r\n"
	want[".gitignore"] = "*.db\n\n*.log\n/bin/\n"
	want[".gitattributes"] = "* eol=lf\n\n*.bat eol=crlf\n"
	for range 2 {
		write(t, dir, files)
		checkTree(t, dir, want)
	}
}

func TestPlanNamesAllThatIsInTheWay(t *testing.T) {
	dir := t.TempDir()
	writeTree(t, dir, map[string]string{
		"go.mod":          "module other\n",
		"cmd":             "a file",
		"Makefile/inside": "a folder",
		"README.md":       "\xff\xfe#\x00",
		"kgen.yaml":       "topic: other\n",
	})
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "internal")); err != nil {
		t.Fatal(err)
	}
	_, err := planFolder(dir, filesOf(t, nil))
	obstacle, ok := errors.AsType[*ObstacleError](err)
	if want := []string{"Makefile", "README.md", "cmd", "go.mod", "internal", "kgen.yaml"}; !ok || !slices.Equal(obstacle.Paths, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestCancelledWriteLeavesNothing(t *testing.T) {
	root := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := planOf(t, filepath.Join(root, "a", "b"), filesOf(t, nil)).Write(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if entries, _ := os.ReadDir(root); len(entries) > 0 {
		t.Errorf("left %v", entries)
	}
}

func TestFailedMoveIsTakenBack(t *testing.T) {
	dir := t.TempDir()
	before := map[string]string{"README.md": "Ours.\n"}
	writeTree(t, dir, before)
	plan := planOf(t, dir, filesOf(t, nil))
	before["go.sum"] = "written after the plan was made\n"
	writeTree(t, dir, before)
	if err := plan.Write(t.Context()); err == nil || !strings.Contains(err.Error(), "go.sum appeared") {
		t.Errorf("got %v", err)
	}
	checkTree(t, dir, before)
}

func TestProjectThatWasCutShortIsCompleted(t *testing.T) {
	dir, files := t.TempDir(), filesOf(t, nil)
	writeTree(t, dir, treeOf(files[len(files)/2:], ""))
	write(t, dir, files)
	checkTree(t, dir, treeOf(files, ""))
}
