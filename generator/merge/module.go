package merge

import (
	"bytes"
	"errors"
	"go/version"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// Module is a go.mod and its go.sum, both Plain.
type Module struct{ Mod, Sum []byte }

// Modules returns yours with what kgens needs: each requirement at the higher
// version, and the sums of both. If yours has that already, it is returned as
// it is, so that a dependency bot's updates are no drift.
//
// Base is the go.mod that kgen rendered last time, or nil. What only it required
// is removed if that is sure to be safe, and otherwise returned as unneeded.
// Imported reports whether the team's own code imports a module.
func Modules(base []byte, yours, kgens Module, imported func(path string) bool) (merged Module, unneeded []string, err error) {
	var files [3]*modfile.File
	for i, text := range [][]byte{base, yours.Mod, kgens.Mod} {
		if files[i], err = modfile.Parse("go.mod", text, nil); err != nil {
			return Module{}, nil, err
		}
	}
	was, file, wanted := files[0], files[1], files[2]
	before, have := requirements(was), requirements(file)

	changed := raise(have, before, wanted)
	for path, want := range requirements(wanted) {
		// Only kgen's code imported it, and no longer does.
		if r := have[path]; r != nil && !r.Indirect && want.Indirect && before[path] != nil && !before[path].Indirect && !imported(path) {
			r.Indirect, changed = true, true
		}
	}
	if edited, err := mergeTools(was, file, wanted); err != nil {
		return Module{}, nil, err
	} else if edited {
		changed = true
	}
	dropped := without(before, requirements(wanted))
	dropped = slices.DeleteFunc(dropped, func(path string) bool { return have[path] == nil })
	// A dependency that the team added may need any of them.
	if len(without(requirements(file), before)) > 0 || len(file.Tool) > 0 || slices.ContainsFunc(dropped, imported) {
		unneeded, dropped = dropped, nil
	}
	for _, path := range dropped {
		delete(have, path)
		changed = true
	}
	if wanted.Go != nil && (file.Go == nil || version.Compare("go"+file.Go.Version, "go"+wanted.Go.Version) < 0) {
		if err := file.AddGoStmt(wanted.Go.Version); err != nil {
			return Module{}, nil, err
		}
		changed = true
	}

	merged = yours
	if changed {
		merged.Mod = withRequirements(file, have)
	}
	switch {
	case changed && bytes.Equal(merged.Mod, kgens.Mod):
		merged.Sum = kgens.Sum
	case changed || lacksSums(yours.Sum, have, wanted):
		merged.Sum = Sums(yours.Sum, kgens.Sum)
	}
	return merged, unneeded, nil
}

// mergeTools gives file the tools that are wanted, and takes out those that only
// the last rendering had.
func mergeTools(was, file, wanted *modfile.File) (changed bool, err error) {
	has := func(f *modfile.File, path string) bool {
		return slices.ContainsFunc(f.Tool, func(t *modfile.Tool) bool { return t.Path == path })
	}
	for _, t := range slices.Concat(was.Tool, wanted.Tool) {
		switch have, want := has(file, t.Path), has(wanted, t.Path); {
		case want && !have:
			changed, err = true, errors.Join(err, file.AddTool(t.Path))
		case have && !want:
			changed, err = true, errors.Join(err, file.DropTool(t.Path))
		}
	}
	file.Tool = slices.DeleteFunc(file.Tool, func(t *modfile.Tool) bool { return t.Path == "" }) // DropTool leaves an empty one
	return changed, err
}

func withRequirements(file *modfile.File, all map[string]*modfile.Require) []byte {
	// One that becomes direct is taken out first, so that it joins the direct ones.
	file.SetRequire(slices.DeleteFunc(slices.Collect(maps.Values(requirements(file))), func(r *modfile.Require) bool {
		return all[r.Mod.Path] == nil || all[r.Mod.Path].Indirect != r.Indirect
	}))
	file.Cleanup()
	var list []*modfile.Require
	for _, path := range without(all, nil) {
		list = append(list, all[path])
	}
	file.SetRequireSeparateIndirect(list)
	file.Cleanup()
	return modfile.Format(file.Syntax)
}

// requirements returns copies of a file's requirements, by path.
func requirements(f *modfile.File) map[string]*modfile.Require {
	all := make(map[string]*modfile.Require, len(f.Require))
	for _, r := range f.Require {
		if other := all[r.Mod.Path]; other == nil || semver.Compare(other.Mod.Version, r.Mod.Version) < 0 {
			all[r.Mod.Path] = &modfile.Require{Mod: r.Mod, Indirect: r.Indirect}
		}
	}
	return all
}

// without returns the sorted paths of a that b lacks.
func without(a, b map[string]*modfile.Require) []string {
	var paths []string
	for path := range a {
		if b[path] == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// raise gives have at least what wanted requires, and reports whether it changed.
func raise(have, before map[string]*modfile.Require, wanted *modfile.File) (changed bool) {
	for path, want := range requirements(wanted) {
		r := have[path]
		if r == nil {
			// After an update, go mod tidy may have found that nothing needs it.
			if !want.Indirect || before[path] == nil {
				have[path], changed = want, true
			}
			continue
		}
		if semver.Compare(r.Mod.Version, want.Mod.Version) < 0 {
			r.Mod.Version, changed = want.Mod.Version, true
		}
		if r.Indirect && !want.Indirect {
			r.Indirect, changed = false, true
		}
	}
	return changed
}

// lacksSums reports whether sum misses a module that kgen's code imports, at
// the version that kgen has the sum of.
func lacksSums(sum []byte, have map[string]*modfile.Require, wanted *modfile.File) bool {
	return slices.ContainsFunc(wanted.Require, func(r *modfile.Require) bool {
		return !r.Indirect && have[r.Mod.Path].Mod == r.Mod && !bytes.Contains(sum, []byte(r.Mod.Path+" "+r.Mod.Version+" "))
	})
}

// Sums returns the lines of two go.sum files, in the go command's order.
func Sums(a, b []byte) []byte {
	hashes := map[module.Version][]string{}
	var keys []module.Version
	for line := range strings.Lines(wholeLines(a) + wholeLines(b)) {
		fields := append(strings.Fields(line), "", "")
		key := module.Version{Path: fields[0], Version: fields[1]}
		if hashes[key] == nil && key.Path != "" {
			keys = append(keys, key)
		}
		if !slices.Contains(hashes[key], line) {
			hashes[key] = append(hashes[key], line)
		}
	}
	module.Sort(keys)
	var out []byte
	for _, key := range keys {
		out = append(out, strings.Join(hashes[key], "")...)
	}
	return out
}
