package profiles

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/kgen/kgen/internal/spelling"
)

//go:embed defaults.yaml stores.yaml sending.yaml guarantee.yaml builtin/*.yaml
var embedded embed.FS

// Catalog is a set of profiles, with the defaults and the lines of the
// guarantee that they share.
type Catalog struct {
	profiles []Profile // with what they inherit
	defaults defaults
	shared   sharedGuarantee
}

var builtin = sync.OnceValue(func() *Catalog {
	c, err := load(embedded)
	if err != nil {
		panic("the built-in profiles are broken: " + err.Error())
	}
	return c
})

// Builtin returns the catalog of the profiles that are compiled into kgen.
func Builtin() *Catalog { return builtin() }

// Profiles returns the profiles by name, with the presets last.
func (c *Catalog) Profiles() []Profile { return slices.Clone(c.profiles) }

// Profile returns the profile of the given name.
func (c *Catalog) Profile(name string) (Profile, error) { return find(c.profiles, name) }

func find(profiles []Profile, name string) (Profile, error) {
	names := make([]string, len(profiles))
	for i, p := range profiles {
		names[i] = p.Name
	}
	match, ok := spelling.Match(name, names)
	if !ok {
		return Profile{}, spelling.Unknown("profile", name, names)
	}
	return profiles[slices.Index(names, match)], nil
}

func load(fsys fs.FS) (*Catalog, error) {
	c := new(Catalog)
	if err := readFile(fsys, "defaults.yaml", c.defaults.read); err != nil {
		return nil, err
	}
	for _, path := range []string{"stores.yaml", "sending.yaml", "guarantee.yaml"} {
		if err := readFile(fsys, path, c.shared.add); err != nil {
			return nil, err
		}
	}
	written, err := readProfiles(fsys, "builtin/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, p := range written {
		if p, err = inherit(p, written, nil); err != nil {
			return nil, err
		}
		c.profiles = append(c.profiles, p)
	}
	slices.SortFunc(c.profiles, func(a, b Profile) int {
		return cmp.Or(cmp.Compare(a.Extends, b.Extends), cmp.Compare(a.Name, b.Name))
	})
	return c, nil
}

func readProfiles(fsys fs.FS, pattern string) ([]Profile, error) {
	paths, err := fs.Glob(fsys, pattern)
	if err != nil {
		return nil, err
	}
	var profiles []Profile
	for _, path := range paths {
		err := readFile(fsys, path, func(f fs.File) error {
			p, err := readProfile(f)
			if err != nil {
				return err
			}
			if _, err := find(profiles, p.Name); err == nil {
				return fmt.Errorf("another profile is named %s: rename one", p.Name)
			}
			profiles = append(profiles, p)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return profiles, nil
}

func readFile(fsys fs.FS, path string, read func(fs.File) error) error {
	f, err := fsys.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := read(f); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// inherit returns p over its ancestors. Heirs are the profiles that led to p.
func inherit(p Profile, all []Profile, heirs []string) (Profile, error) {
	if p.Extends == "" {
		return p, nil
	}
	if slices.Contains(heirs, p.Name) {
		return Profile{}, fmt.Errorf("profiles extend each other in a circle: %s -> %s", strings.Join(heirs, " -> "), p.Name)
	}
	parent, err := find(all, p.Extends)
	if err != nil {
		return Profile{}, fmt.Errorf("profile %s: extends: %w", p.Name, err)
	}
	if parent, err = inherit(parent, all, append(heirs, p.Name)); err != nil {
		return Profile{}, err
	}
	p.Extends = parent.Name
	return p.over(parent), nil
}
