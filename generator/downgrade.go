package generator

import (
	"fmt"
	"time"

	"golang.org/x/mod/semver"

	"github.com/kgen/kgen/specs"
)

// CheckBuild refuses to let a build of this Version change the lock's project,
// unless it is known to be no older than the build that wrote it.
func (l Lock) CheckBuild(b Build) error {
	wrote := l.Build
	dated := !b.Time.IsZero() && !wrote.Time.IsZero()
	switch {
	case semver.Compare("v"+l.Kgen, "v"+Version) < 0:
		return nil
	case b.Module != "" && wrote.Module != "":
		if semver.Compare(b.Module, wrote.Module) < 0 {
			return l.newerError(b)
		}
		return nil
	case dated && b.Time.Before(wrote.Time):
		return l.newerError(b)
	case dated && b.Time.After(wrote.Time), b.Digest == wrote.Digest:
		return nil
	case b.Modified && !wrote.Modified && b.Revision == wrote.Revision:
		return nil // it is that build with changes on top
	}
	return fmt.Errorf("written by another build of kgen, %s, which may be newer than this one, %s: %s",
		describe(l.Kgen, wrote), describe(Version, b), wrote.howToGet())
}

func (l Lock) newerError(b Build) error {
	return fmt.Errorf("written by a newer kgen, %s, than this one, %s: upgrade kgen; %s",
		describe(l.Kgen, l.Build), describe(Version, b), l.Build.howToGet())
}

func describe(version string, b Build) string {
	if !semver.IsValid("v" + version) {
		version = fmt.Sprintf("%.40q", version)
	}
	switch {
	case b.ID() == "":
		return version
	case b.Time.IsZero():
		return fmt.Sprintf("%s (%s)", version, b.ID())
	}
	return fmt.Sprintf("%s (%s of %s)", version, b.ID(), b.Time.UTC().Format(time.RFC3339))
}

func (b Build) howToGet() string {
	switch {
	case b.Modified:
		return fmt.Sprintf("that build had uncommitted changes, so get it from whoever made it, or build a commit after %.12s", b.Revision)
	case b.Revision != "":
		return fmt.Sprintf("to get that build, run git checkout %.12s && make install in a clone of kgen", b.Revision)
	case b.Module != "":
		return fmt.Sprintf("to get that build, run go install %s/cmd/kgen@%s", specs.KgenModule, b.Module)
	}
	return "that build names no commit, so get it from whoever last generated the project"
}
