package generator

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestHasEngineSeesEveryDifference(t *testing.T) {
	files, err := RenderEngine("example.com/a/internal/kgen", []string{"codec"})
	if err != nil {
		t.Fatal(err)
	}
	const name = "internal/kgen/codec/codec.go"
	text := files.Find(name).Content
	write := func(name string, text []byte) func() error {
		return func() error { return os.WriteFile(name, text, 0o666) }
	}
	link := func(name string) func() error {
		return func() error {
			moved, _ := filepath.Abs("moved")
			return errors.Join(os.Rename(name, moved), os.Symlink(moved, name))
		}
	}
	for _, tc := range []struct {
		name   string
		change func() error
		same   bool
	}{
		{"as written", write(name, text), true},
		{"CRLF", write(name, bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))), true},
		{"edited", write(name, bytes.ToUpper(text)), false},
		{"longer", write(name, bytes.Repeat(text, 3)), false},
		{"an added file", write("internal/kgen/codec/mine.go", text), false},
		{"a deleted file", func() error { return os.Remove(name) }, false},
		{"a linked file", link(name), false},
		{"a linked package", link("internal/kgen/codec"), false},
		{"a linked parent", link("internal"), false},
	} {
		t.Chdir(t.TempDir())
		for _, f := range files {
			if err := errors.Join(os.MkdirAll(filepath.Dir(f.Path), 0o777), write(f.Path, f.Content)()); err != nil {
				t.Fatal(err)
			}
		}
		if err := tc.change(); err != nil {
			t.Fatal(err)
		}
		if got := HasEngine(".", files); got != tc.same {
			t.Errorf("%s: got %v", tc.name, got)
		}
	}
}
