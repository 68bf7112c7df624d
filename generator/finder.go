package generator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

// ProfilesVar names a folder of team profiles in the environment.
const ProfilesVar = "KGEN_PROFILES"

// A Finder finds the team profiles that apply to projects, and loads each
// folder once. It is safe for concurrent use.
type Finder struct {
	flag, env string

	mu       sync.Mutex
	catalogs map[string]func() (*profiles.Catalog, error)
}

// NewFinder returns a finder. Flag is the value of --profiles, if any.
func NewFinder(flag string) *Finder {
	return &Finder{flag: flag, env: os.Getenv(ProfilesVar), catalogs: map[string]func() (*profiles.Catalog, error){}}
}

// Team is the catalog that applies to a project, and where it is from.
type Team struct {
	*profiles.Catalog
	Dir string // empty for the built-in profiles alone
	// StandIn is whether Dir is ProfilesVar's, for a recorded folder that is missing.
	StandIn bool
	// Ignored is the folder in ProfilesVar, if the record names another.
	Ignored string

	relative bool // whether Dir was named by a relative path
}

// Find returns the catalog for a kgen.yaml in dir that records the given
// folder, or none. The flag wins over the record, and the record over the
// environment. A recorded folder never falls back to the built-in profiles.
func (f *Finder) Find(dir, recorded string) (Team, error) {
	team := Team{Dir: f.env}
	switch {
	case f.flag != "":
		team.Dir = f.flag
	case recorded != "":
		path := filepath.FromSlash(recorded)
		if team.relative = !filepath.IsAbs(path); team.relative {
			path = filepath.Join(RealPath(dir), path)
		}
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			if team.Dir = path; f.env != "" && RealPath(f.env) != RealPath(path) {
				team.Ignored = f.env
			}
		} else if team.StandIn = true; f.env == "" {
			return Team{}, fmt.Errorf("%s names the folder of profiles %s, and %s does not exist: check it out there, set %s to where it is, or record a new place with --profiles DIR",
				questions.AnswersFileName, recorded, path, ProfilesVar)
		}
	case f.env == "":
		return Team{Catalog: profiles.Builtin()}, nil
	}
	team.relative = team.relative || !filepath.IsAbs(team.Dir)
	var err error
	team.Catalog, err = f.loader(team.Dir)()
	return team, err
}

func (f *Finder) loader(dir string) func() (*profiles.Catalog, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.catalogs[dir] == nil {
		f.catalogs[dir] = sync.OnceValues(func() (*profiles.Catalog, error) { return profiles.Load(dir) })
	}
	return f.catalogs[dir]
}

// WithoutFlag returns a finder for projects that --profiles was not meant for.
func (f *Finder) WithoutFlag() *Finder {
	if f.flag == "" {
		return f
	}
	return NewFinder("")
}

// Moves reports whether the finder names a folder in place of any recorded one.
func (f *Finder) Moves() bool { return f.flag != "" }

// RecordIn returns the folder as the kgen.yaml in dir should name it. It is
// relative, so that it holds in every checkout, unless it was given as an
// absolute path outside the project's repository.
func (t Team) RecordIn(dir string) string {
	if t.Dir == "" {
		return ""
	}
	from, to := RealPath(dir), RealPath(t.Dir)
	if repo := repositoryOf(from); t.relative || repo != "" && repo == repositoryOf(to) {
		if relative, err := filepath.Rel(from, to); err == nil {
			return filepath.ToSlash(relative)
		}
	}
	return filepath.ToSlash(to)
}

// RealPath returns an absolute path with no links in the part that exists, so
// that ".." leads where the system would take it.
func RealPath(path string) string {
	path, _ = filepath.Abs(path) // without a working folder, whatever uses the path fails
	root, missing, _ := nearestFolder(path)
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		return filepath.Join(resolved, missing)
	}
	return path
}

func repositoryOf(dir string) string { return folderWith(".git", dir) }

// folderWith returns dir or its nearest ancestor that has the named entry, if any.
func folderWith(name, dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return dir
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
