package generator

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// demoOnly are the pinned modules that only a service's demo and tests need.
var demoOnly = []string{"github.com/twmb/franz-go/pkg/kfake", "github.com/alicebob/miniredis/v2", "github.com/yuin/gopher-lua"}

// checkModule refuses a module path that would stand in for a dependency.
func checkModule(module string, goMod *File) error {
	if goMod == nil {
		return nil
	}
	file, err := modfile.ParseLax(goMod.Path, goMod.Content, nil)
	if err != nil {
		return fmt.Errorf("render %w", err)
	}
	for _, dependency := range file.Require {
		// Case is ignored, as go build ignores it when it looks for collisions.
		if dep := dependency.Mod.Path; strings.HasPrefix(strings.ToLower(module)+"/", strings.ToLower(dep)+"/") {
			return fmt.Errorf("--module: %s belongs to %s, which the service depends on: use a path of your own", module, dep)
		}
	}
	return nil
}

// trimRequirements takes some modules out of go.mod and go.sum, and leaves a
// requirement direct only if files import it. Otherwise go mod tidy and regen
// would undo each other's work.
func trimRequirements(files Files, drop []string) error {
	mod, sum := files.Find(GoMod), files.Find(GoSum)
	file, err := modfile.Parse(mod.Path, mod.Content, nil)
	if err != nil {
		return fmt.Errorf("render %w", err)
	}
	var kept []*modfile.Require
	for _, r := range file.Require {
		imported := slices.ContainsFunc(files, func(f File) bool {
			return path.Ext(f.Path) == ".go" && (bytes.Contains(f.Content, []byte(`"`+r.Mod.Path+`"`)) || bytes.Contains(f.Content, []byte(`"`+r.Mod.Path+`/`)))
		})
		if !slices.Contains(drop, r.Mod.Path) {
			kept = append(kept, &modfile.Require{Mod: r.Mod, Indirect: !imported})
		}
	}
	file.SetRequireSeparateIndirect(kept)
	file.Cleanup()
	mod.Content = modfile.Format(file.Syntax)

	var sums []byte
	for line := range bytes.Lines(sum.Content) {
		if module, _, _ := strings.Cut(string(line), " "); !slices.Contains(drop, module) {
			sums = append(sums, line...)
		}
	}
	sum.Content = sums
	return nil
}
