package generator

import (
	"bytes"
	"testing"
)

func TestTidyingInPartsChangesNothing(t *testing.T) {
	const head = "// Package a is one.\npackage a\n\nimport (\n\t\"os\"\n\n\t// For b.\n\t\"example.com/b\"\n\t\"fmt\"\n)\n\n"
	for body, inParts := range map[string]bool{
		"func F( ) { fmt.Print(b.X) }\n":                          true,
		"\n\n// Alone.\n\n// F is.\nfunc F(os T) { os.Exit() }\n": true,
		"var (\nx = 1 // one\nlonger = os.Args\n)\n\nvar y int\n": true,
		"import \"io\"\n\nvar _ io.Reader\n":                      false,
		"func F( {\n":                                             false,
	} {
		want, _ := tidyWhole("a.go", []byte(head+body))
		for range 2 { // the second time, it is remembered
			if got, ok := tidyInParts("a.go", []byte(head+body)); ok != inParts || ok && !bytes.Equal(got, want) {
				t.Errorf("%q: got %v and\n%s\nwant %v and\n%s", body, ok, got, inParts, want)
			}
		}
	}
}
