package generator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/kballard/go-shellquote"

	"github.com/kgen/kgen/internal/gitsource"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

// ProfilesVar names a team's profiles in the environment: a folder, or a git URL.
const ProfilesVar = "KGEN_PROFILES"

// A Finder finds the team profiles that apply to projects. It loads each folder,
// fetches each URL and parses each distinct copy once. It is safe for concurrent use.
type Finder struct {
	flag, env string
	loaded    *sync.Map // of func() (Team, error)
	copyText  []byte    // see WithCopy
}

// NewFinder returns a finder. Flag is the value of --profiles, if any.
func NewFinder(flag string) *Finder {
	return &Finder{flag: flag, env: os.Getenv(ProfilesVar), loaded: new(sync.Map)}
}

// Find returns the catalog for a kgen.yaml in dir that records the given folder
// or URL, or none. The flag wins over the record, and the record over the
// environment. A record never falls back to the built-in profiles, and that of a
// generated project is never fetched.
func (f *Finder) Find(dir, recorded string) (team Team, err error) {
	if err := checkRecord(recorded); err != nil {
		return Team{}, fmt.Errorf("%s: %s: %w", questions.AnswersFileName, questions.ProfilesKey, err)
	}
	switch {
	case f.flag != "":
		return f.load("--"+questions.ProfilesKey, f.flag)
	case recorded == "" && f.env == "":
		return Team{Catalog: profiles.Builtin()}, nil
	case recorded == "":
		return f.load(ProfilesVar, f.env)
	case gitsource.IsURL(recorded):
		team, err = f.findPinned(dir, gitsource.Printable(recorded))
	default:
		team, err = f.findFolder(dir, recorded)
	}
	if other := gitsource.Printable(f.env); other != "" && other != team.Dir && RealPath(other) != RealPath(team.Dir) {
		team.Ignored = other
	}
	return team, err
}

// checkRecord refuses credentials even where the flag wins, since a diff would print them.
func checkRecord(recorded string) error {
	if !gitsource.IsURL(recorded) {
		return nil
	}
	source, err := gitsource.Parse(recorded)
	if err == nil && source.HasCredentials() {
		err = fmt.Errorf("the URL has a user or a password, which does not belong in a file: write %s, and leave them to git's credential helper or to --profiles", source)
	}
	return err
}

func (f *Finder) findPinned(dir, recorded string) (Team, error) {
	team, err := f.Copied(dir)
	if err == nil && team.Dir == recorded && team.Commit != "" {
		return team, nil
	}
	if p, _ := Open(dir); !IsProject(dir) || p.Lock != nil && gitsource.Printable(p.Profiles) != recorded {
		return f.load(questions.ProfilesKey, recorded) // these are the answers for a new project
	}
	fetch := "kgen regen --profiles " + shellquote.Join(recorded)
	if err != nil {
		return Team{}, fmt.Errorf("%w: restore it from version control, or fetch the profiles with %s", err, fetch)
	}
	return Team{}, fmt.Errorf("%s names the profiles %s, but the project has those of %s: undo that edit, or move with %s", questions.AnswersFileName, recorded, team.Dir, fetch)
}

func (f *Finder) findFolder(dir, recorded string) (Team, error) {
	path := filepath.FromSlash(recorded)
	relative := !filepath.IsAbs(path)
	if relative {
		path = filepath.Join(RealPath(dir), path)
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		team, err := f.loadFolder(path)
		team.relative = relative
		return team, err
	}
	if f.env != "" {
		team, err := f.load(ProfilesVar, f.env)
		team.StandIn, team.relative = true, team.relative || relative
		return team, err
	}
	missing := fmt.Errorf("%s names the folder of profiles %s, and %s does not exist: check it out there, set %s to where it is, or record a new place with --profiles DIR",
		questions.AnswersFileName, recorded, path, ProfilesVar)
	team, err := f.Copied(dir)
	switch {
	case err == nil && team.Dir == recorded:
		team.Dir, team.FromCopy, team.relative = path, true, relative
		return team, nil
	case err == nil || !HasProfilesCopy(dir):
		return Team{}, missing
	}
	return Team{}, errors.Join(missing, err)
}

// load returns the profiles at a folder or a URL, which is the value of from.
func (f *Finder) load(from, place string) (Team, error) {
	if !gitsource.IsURL(place) {
		return f.loadFolder(place)
	}
	source, err := gitsource.Parse(place)
	if err != nil {
		return Team{}, fmt.Errorf("%s: %w", from, err)
	}
	return f.once("url "+place, func() (Team, error) { return fetchTeam(source) })
}

func (f *Finder) loadFolder(dir string) (Team, error) {
	return f.once("folder "+dir, func() (Team, error) {
		files, err := profiles.ReadFolder(dir)
		if _, missing := os.Stat(dir); missing != nil && strings.Contains(dir, "#") {
			err = fmt.Errorf("%w: for a ref of a repository on this machine, write file:///PATH#REF", err)
		}
		if err != nil {
			return Team{}, err
		}
		team, err := newTeam(dir, "", files)
		team.relative = !filepath.IsAbs(dir)
		return team, err
	})
}

func fetchTeam(source gitsource.Source) (Team, error) {
	// git runs apart from the terminal, so Ctrl-C reaches it only through this.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var files profiles.Snapshot
	commit, err := source.Fetch(ctx, gitsource.DefaultLimits, func(folder fs.FS) (err error) {
		files, err = profiles.TakeSnapshot(folder)
		if errors.Is(err, profiles.ErrNoProfiles) {
			err = fmt.Errorf("%w, as in #REF:FOLDER", err)
		}
		return err
	})
	if err != nil {
		return Team{}, err
	}
	return newTeam(source.String(), commit, files)
}

func (f *Finder) once(key string, load func() (Team, error)) (Team, error) {
	first, _ := f.loaded.LoadOrStore(key, sync.OnceValues(load))
	return first.(func() (Team, error))()
}

// WithoutFlag returns a finder for projects that --profiles was not meant for.
func (f *Finder) WithoutFlag() *Finder {
	return &Finder{env: f.env, loaded: f.loaded, copyText: f.copyText}
}

// WithCopy returns a finder for one project, which takes text for its copy of the profiles.
func (f *Finder) WithCopy(text []byte) *Finder {
	return &Finder{flag: f.flag, env: f.env, loaded: f.loaded, copyText: text}
}

// Moves reports whether the finder names profiles in place of any recorded ones.
func (f *Finder) Moves() bool { return f.flag != "" }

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
