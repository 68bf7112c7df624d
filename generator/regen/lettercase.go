package regen

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// checkCaseChanges refuses to delete a file that is also one of the rendered ones. That happens
// when a path changes only in case, on a file system that ignores case.
func (p *planner) checkCaseChanges() error {
	var clashes strings.Builder
	for _, step := range p.Steps {
		if step.Action != Delete {
			continue
		}
		for _, f := range p.files {
			if !strings.EqualFold(f.Path, step.Path) {
				continue
			}
			if old := filepath.Join(p.Dir, step.Path); sameFile(old, filepath.Join(p.Dir, f.Path)) {
				fmt.Fprintf(&clashes, "\n  %s, which becomes %s", old, f.Path)
			}
		}
	}
	if clashes.Len() == 0 {
		return nil
	}
	return fmt.Errorf("a path changes only in case, which this file system ignores, so kgen cannot replace the old file with the new: "+
		"delete these, which have no edits, and any folder that this leaves empty, and run this again:%s", &clashes)
}

func sameFile(a, b string) bool {
	first, errA := os.Lstat(a)
	second, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
