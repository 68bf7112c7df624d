package specs

import (
	"io/fs"
	"slices"
	"testing"
)

func TestEveryFileOfLinesIsListed(t *testing.T) {
	names, err := fs.Glob(embedded, "*.yaml")
	if err != nil || !slices.Equal(names, slices.Sorted(slices.Values(lineFiles))) {
		t.Errorf("the folder has %v, and lineFiles has %v (%v)", names, lineFiles, err)
	}
}
