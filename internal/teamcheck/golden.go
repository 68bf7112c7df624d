package teamcheck

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/specs"
)

const (
	goldenDir = "golden"
	// goldenSuffix keeps other tools from taking a golden for the file itself.
	goldenSuffix = ".golden"
)

// A Difference is a golden that does not match what is rendered.
type Difference struct {
	Path string `json:"path"`
	Diff string `json:"diff"`
}

// goldensOf returns what a team's folder decides: the guarantee with its
// settings, and the team's own files. kgen's code would only be noise.
func goldensOf(spec specs.Spec, files generator.Files) (map[string]string, error) {
	goldens := map[string]string{}
	for _, f := range append([]specs.TeamFile{{Path: generator.GuaranteesPath}}, spec.Files...) {
		name, err := generator.TeamPath(spec, f)
		if err != nil {
			return nil, err
		}
		if !f.Omit {
			goldens[path.Join(goldenDir, spec.Profile, name)+goldenSuffix] = string(files.Find(name).Content)
		}
	}
	return goldens, nil
}

// compareGoldens returns the differences, and with update removes them.
func compareGoldens(dir string, want map[string]string, update bool) (kept bool, differences []Difference, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false, nil, err
	}
	defer root.Close()
	differences = []Difference{}
	have, err := readGoldens(root)
	if errors.Is(err, fs.ErrNotExist) && !update {
		return false, differences, nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, nil, err
	}
	all := maps.Clone(want)
	maps.Copy(all, have)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		old, existed := have[name]
		text, wanted := want[name]
		if existed == wanted && old == text {
			continue
		}
		differences = append(differences, Difference{name, udiff.Unified(name, "rendered", old, text)})
	}
	if update {
		err = updateGoldens(root, want, differences)
	}
	return true, differences, err
}

// updateGoldens removes before it writes. Where case is ignored, an old name and a new one
// may be the same file.
func updateGoldens(root *os.Root, want map[string]string, differences []Difference) (err error) {
	for _, d := range differences {
		if _, wanted := want[d.Path]; !wanted {
			err = errors.Join(err, root.Remove(d.Path))
		}
	}
	for _, d := range differences {
		if text, wanted := want[d.Path]; wanted {
			err = errors.Join(err, root.MkdirAll(path.Dir(d.Path), 0o777), root.WriteFile(d.Path, []byte(text), 0o666))
		}
	}
	return err
}

func readGoldens(root *os.Root) (map[string]string, error) {
	have := map[string]string{}
	return have, fs.WalkDir(root.FS(), goldenDir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, goldenSuffix) {
			return err
		}
		text, err := generator.ReadFile(root.Name(), name)
		have[name] = string(merge.LF(text))
		return err
	})
}
