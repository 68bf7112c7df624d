package generator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/internal/gitsource"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/templates"
)

// ProfilesPath is where a project keeps its copy of profiles that are not in its repository.
const ProfilesPath = RecordsDir + "/profiles.json"

const (
	profilesCopyVersion  = 1
	maxProfilesCopyBytes = 8 << 20
)

// profilesCopy is one file, so that no tool takes a template for code, and no
// .gitignore or change of line ends reaches it.
type profilesCopy struct {
	Version int               `json:"version"`
	Source  string            `json:"source"` // as in kgen.yaml
	Commit  string            `json:"commit,omitempty"`
	Hash    string            `json:"hash"` // of the source, the commit and the files
	Files   profiles.Snapshot `json:"files"`
}

func (c profilesCopy) hash(digest string) string {
	return Hash(fmt.Appendf(nil, "%s\n%s\n%s\n", c.Source, c.Commit, digest))
}

// WithProfiles returns rendered files with a copy of the team's profiles, under the name that
// their lock has for them.
func (files Files) WithProfiles(team Team) (Files, error) {
	lock, err := files.Lock()
	if err != nil {
		return nil, err
	}
	c := profilesCopy{Version: profilesCopyVersion, Source: lock.Profiles, Files: team.files}
	if c.Source == team.Dir { // and not a folder for which a repository stands in
		c.Commit = team.Commit
	}
	c.Hash = c.hash(team.digest)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(c); err != nil {
		return nil, fmt.Errorf("render %s: %w", ProfilesPath, err)
	}
	if text.Len() > maxProfilesCopyBytes {
		return nil, fmt.Errorf("the copy of the profiles in %s would pass the limit of %d MiB: split them into several folders", team.Dir, maxProfilesCopyBytes>>20)
	}
	lock.Version = max(lock.Version, questions.PlatformVersion)
	lock.Files[ProfilesPath] = LockedFile{Owner: templates.Kgen, Hash: Hash(text.Bytes())}
	files = append(slices.Clone(files), File{Path: ProfilesPath, Owner: templates.Kgen, Content: text.Bytes()}).sorted()
	*files.Find(LockPath), err = lock.File()
	return files, err
}

// HasProfilesCopy reports whether the project in dir has a copy of its profiles, sound or not.
func HasProfilesCopy(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, filepath.FromSlash(ProfilesPath)))
	return err == nil
}

// Copied returns the profiles of which the project in dir has a copy. Their Dir is as its
// kgen.yaml had it.
func (f *Finder) Copied(dir string) (team Team, err error) {
	text := f.copyText
	if text == nil {
		text, err = ReadFile(dir, ProfilesPath)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("is missing")
	case err != nil:
		err = fmt.Errorf("cannot be read (%w)", err)
	default:
		team, err = f.once("copy "+Hash(text), func() (Team, error) { return decodeProfilesCopy(merge.Plain(text)) })
	}
	if err != nil {
		return Team{}, fmt.Errorf("%s, the project's copy of its profiles, %w", filepath.Join(dir, filepath.FromSlash(ProfilesPath)), err)
	}
	return team, nil
}

func decodeProfilesCopy(text []byte) (Team, error) {
	if len(text) > maxProfilesCopyBytes {
		return Team{}, fmt.Errorf("is larger than the limit of %d MiB", maxProfilesCopyBytes>>20)
	}
	var c profilesCopy
	switch err := json.Unmarshal(text, &c); {
	case c.Version > profilesCopyVersion:
		return Team{}, fmt.Errorf("has the format %d, which needs a newer kgen", c.Version)
	case err != nil && len(merge.Sides(text)) > 1:
		return Team{}, errors.New("has the conflicts of a merge")
	case err != nil:
		return Team{}, fmt.Errorf("is damaged (%w)", err)
	case c.Version < 1 || c.Hash != c.hash(digestOfSnapshot(c.Files)) || !revisionForm.MatchString(c.Commit):
		return Team{}, errors.New("was edited")
	}
	team, err := newTeam(gitsource.Printable(c.Source), c.Commit, c.Files)
	if err != nil {
		return Team{}, fmt.Errorf("cannot be loaded (%w)", err)
	}
	return team, nil
}
