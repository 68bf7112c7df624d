// Package profiles holds the built-in profiles, and the catalog that loads a
// team's own beside them. Resolve selects a profile for a team's answers, and
// returns the checked spec.
package profiles

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/kgen/kgen/internal/spelling"
)

//go:embed defaults.yaml builtin/*.yaml
var embedded embed.FS

// Embedded returns the profiles and defaults that are compiled into kgen.
func Embedded() fs.FS { return embedded }

const maxAncestors = 16

// Catalog is a set of profiles, with the defaults that they share, and
// a team's policy if there is one.
type Catalog struct {
	profiles []Profile // with what they inherit
	defaults defaults
	policy   policy
}

var builtin = sync.OnceValue(func() *Catalog {
	c, err := loadBuiltin()
	if err != nil {
		panic("the built-in profiles are broken: " + err.Error())
	}
	return c
})

// Builtin returns the catalog of the profiles that are compiled into kgen.
func Builtin() *Catalog { return builtin() }

// Profiles returns the profiles by name, with the presets after those that
// the answers select, and a team's last.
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

func loadBuiltin() (*Catalog, error) {
	c := new(Catalog)
	if err := readFile(embedded, "defaults.yaml", c.defaults.read); err != nil {
		return nil, err
	}
	paths, err := fs.Glob(embedded, "builtin/*.yaml")
	if err != nil {
		return nil, err
	}
	var written []Profile
	for _, path := range paths {
		err := readFile(embedded, path, func(f fs.File) error {
			p, err := readProfile(f, written)
			written = append(written, p)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return c, c.add(written)
}

// add takes profiles as they were written, after those that c has, and checks
// what ties them to each other and to the policy.
func (c *Catalog) add(written []Profile) (err error) {
	if c.policy.vars, err = declare(nil, c.policy.Vars); err != nil {
		return err
	}
	added := make([]Profile, len(written))
	for i, p := range written {
		if added[i], err = c.inherit(p, written, nil); err != nil {
			return err
		}
	}
	slices.SortFunc(added, func(a, b Profile) int {
		return cmp.Or(cmp.Compare(a.Extends, b.Extends), cmp.Compare(a.Name, b.Name))
	})
	c.profiles = append(c.profiles, added...)
	declared := namesOf(c.allVars())
	for _, f := range c.Files() {
		if err := checkVarUses(f, declared); err != nil {
			return err
		}
	}
	return c.findRequiredProfiles()
}

func readFile(fsys fs.FS, path string, read func(fs.File) error) error {
	// Opening a pipe would wait for ever.
	if info, err := fs.Stat(fsys, path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist", path)
	} else if err != nil {
		return fmt.Errorf("%w: it must be a file in this folder, not a link out of it", err)
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", path)
	}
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

// inherit returns p over its ancestors, which c has or which were written with
// p. Children are the profiles that extend p, directly or not.
func (c *Catalog) inherit(p Profile, written []Profile, children []string) (Profile, error) {
	if p.Extends == "" {
		return p, nil
	}
	if slices.Contains(children, p.Name) {
		return Profile{}, p.Place.InFile("extends", fmt.Errorf("profiles extend each other in a circle, %s -> %s: let one extend a built-in profile", strings.Join(children, " -> "), p.Name))
	}
	if len(children) >= maxAncestors {
		return Profile{}, p.Place.InFile("extends", fmt.Errorf("profile %s has more than the limit of %d ancestors", children[0], maxAncestors))
	}
	parent, err := c.Profile(p.Extends)
	if err != nil {
		if parent, err = find(slices.Concat(c.profiles, written), p.Extends); err != nil {
			return Profile{}, p.Place.InFile("extends", fmt.Errorf("profile %s: extends: %w", p.Name, err))
		}
		if parent, err = c.inherit(parent, written, append(children, p.Name)); err != nil {
			return Profile{}, err
		}
	}
	p.Extends = parent.Name
	if p.vars, err = declare(c.varsOf(parent), p.Vars); err != nil {
		return Profile{}, err
	}
	p.Vars = declarations(p.vars)
	return p.over(parent), p.Place.InFile("answers", p.checkNarrows(parent))
}
