package generator

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/kgen/kgen/profiles"
)

// Team is the catalog that applies to a project, and where it is from.
type Team struct {
	*profiles.Catalog
	// Dir is a folder, or a git URL without credentials. It is empty for the built-in profiles alone.
	Dir string
	// Commit is what the ref in Dir named when it was fetched. It is empty for a folder.
	Commit string
	// StandIn is whether Dir is ProfilesVar's, for a recorded folder that is missing.
	StandIn bool
	// FromCopy is whether the catalog is from the project's copy, since the folder Dir is missing.
	FromCopy bool
	// Ignored is the folder or URL in ProfilesVar, if the record names another.
	Ignored string

	files    profiles.Snapshot
	digest   string // of files
	relative bool   // whether Dir was named by a relative path
}

func newTeam(dir, commit string, files profiles.Snapshot) (Team, error) {
	catalog, err := files.Catalog()
	if err != nil {
		return Team{}, fmt.Errorf("%s: %w", dir, err)
	}
	return Team{Catalog: catalog, Dir: dir, Commit: commit, files: files, digest: digestOfSnapshot(files)}, nil
}

func digestOfSnapshot(files profiles.Snapshot) string {
	text, _ := json.Marshal(files) // it has only strings and booleans
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// SameFiles reports whether two teams have the same profiles, policy and templates.
func (t Team) SameFiles(other Team) bool { return t.digest == other.digest }

// RecordIn returns the profiles as the kgen.yaml in dir should name them. A folder is
// relative, so that it holds in every checkout, unless it was given as an
// absolute path outside the project's repository.
func (t Team) RecordIn(dir string) string {
	if t.Dir == "" || t.Commit != "" {
		return t.Dir
	}
	from, to := RealPath(dir), RealPath(t.Dir)
	if t.relative || inOneRepository(from, to) {
		if relative, err := filepath.Rel(from, to); err == nil {
			return filepath.ToSlash(relative)
		}
	}
	return filepath.ToSlash(to)
}

// NeedsCopyIn reports whether a checkout of the project in dir could lack the profiles.
func (t Team) NeedsCopyIn(dir string) bool {
	return t.Commit != "" || t.FromCopy || t.Dir != "" && !filepath.IsLocal(t.RecordIn(dir)) && !inOneRepository(RealPath(dir), RealPath(t.Dir))
}

func inOneRepository(a, b string) bool {
	repo := repositoryOf(a)
	return repo != "" && repo == repositoryOf(b)
}
