package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/specs"
)

const (
	policyFileName  = "policy.yaml"
	maxTeamProfiles = 200
)

// ErrNoProfiles is the error for a folder that has no YAML file at its top.
var ErrNoProfiles = errors.New("holds no profile and no " + policyFileName + ": name the folder that has the YAML files")

// Load returns the built-in profiles together with a team's, and its policy,
// from the folder dir. Nothing outside dir is read, even through a link.
func Load(dir string) (*Catalog, error) {
	snapshot, err := ReadFolder(dir)
	if err != nil {
		return nil, err
	}
	return snapshot.Catalog()
}

// ReadFolder is TakeSnapshot for the folder dir.
func ReadFolder(dir string) (Snapshot, error) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder of profiles %s does not exist", dir)
	} else if err != nil {
		return nil, fmt.Errorf("the folder of profiles: %w", err)
	}
	defer root.Close()
	snapshot, err := TakeSnapshot(root.FS())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return snapshot, nil
}

// withTeam returns c with the profiles and the policy at the top of fsys.
func (c *Catalog) withTeam(fsys fs.FS) (*Catalog, error) {
	names, err := yamlFiles(fsys)
	if err != nil {
		return nil, err
	}
	team := &Catalog{profiles: slices.Clone(c.profiles), defaults: c.defaults}
	var written []Profile
	for _, name := range names {
		err := readFile(fsys, name, func(f fs.File) error {
			if stem := strings.TrimSuffix(name, path.Ext(name)); strings.EqualFold(stem+".yaml", policyFileName) {
				return team.policy.read(f, fsys)
			}
			p, err := readTeamProfile(f, fsys, slices.Concat(c.profiles, written))
			written = append(written, p)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return team, team.add(written)
}

func yamlFiles(fsys fs.FS) ([]string, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		// Hidden files are those of other tools.
		if ext := strings.ToLower(path.Ext(entry.Name())); (ext == ".yaml" || ext == ".yml") && entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	switch {
	case len(names) == 0:
		return nil, ErrNoProfiles
	case len(names) > maxTeamProfiles:
		return nil, fmt.Errorf("holds more than the limit of %d YAML files", maxTeamProfiles)
	}
	return names, nil
}

func readTeamProfile(f fs.File, fsys fs.FS, others []Profile) (Profile, error) {
	p, err := readProfile(f, others)
	if err != nil {
		return Profile{}, err
	}
	if p.Extends == "" {
		return Profile{}, errors.New("add extends, such as \"extends: at-least-once\": a team's profile builds on one whose guarantee kgen keeps")
	}
	p.Team = true
	for i := range p.Settings {
		p.Settings[i].team = true
	}
	return p, loadTemplates(p.Files, fsys)
}

// checkNarrows refuses a profile that allows an answer which its parent does
// not, since it would inherit promises that it cannot keep.
func (p Profile) checkNarrows(parent Profile) error {
	for _, q := range specs.Form().Questions() {
		allowed := parent.Answers[q.Key]
		for _, value := range p.Answers[q.Key] {
			if len(allowed) > 0 && !slices.Contains(allowed, value) {
				return fmt.Errorf("profile %s: answers: %s cannot be %s, since the guarantee of %s needs %s: extend another profile",
					p.Name, q.Key, value, parent.Name, spelling.List(allowed, "or"))
			}
		}
	}
	return nil
}
