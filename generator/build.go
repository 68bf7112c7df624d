package generator

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/kgen/kgen"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// Version is the release of kgen. A Build tells the builds of one release apart.
const Version = "0.2.0"

// Build says what a kgen program was compiled from. Only Digest is always known.
type Build struct {
	Revision string    `json:"revision,omitempty"` // the git commit
	Time     time.Time `json:"time,omitzero"`      // of that commit
	Modified bool      `json:"modified,omitempty"` // the checkout had uncommitted changes
	Module   string    `json:"module,omitempty"`   // the module's version, if it was not built from a checkout
	Digest   string    `json:"digest"`             // of the built-in engine, templates and profiles
}

var thisBuild = sync.OnceValue(func() Build {
	digest, err := digestOf(kgen.Source, templates.Embedded(), profiles.Embedded(), specs.Embedded())
	if err != nil {
		panic("the built-in templates cannot be read: " + err.Error())
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return Build{Digest: digest}
	}
	return BuildOf(info, digest)
})

// ThisBuild returns the build of the running program.
func ThisBuild() Build { return thisBuild() }

// BuildOf returns the build of a program from what Go recorded in it.
func BuildOf(info *debug.BuildInfo, digest string) Build {
	b := Build{Digest: digest}
	source := &info.Main
	settings := map[string]string{}
	// In a program that imports kgen, the settings describe that program's repository.
	if i := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == specs.KgenModule }); i >= 0 {
		source = cmp.Or(info.Deps[i].Replace, info.Deps[i])
	} else {
		for _, s := range info.Settings {
			settings[s.Key] = s.Value
		}
	}
	// A value that does not parse stays empty, which means unknown.
	if settings["vcs"] == "git" {
		b.Revision, b.Modified = settings["vcs.revision"], settings["vcs.modified"] == "true"
		b.Time, _ = time.Parse(time.RFC3339, settings["vcs.time"])
	} else if semver.IsValid(source.Version) {
		b.Module = source.Version
		b.Revision, _ = module.PseudoVersionRev(b.Module)
		b.Time, _ = module.PseudoVersionTime(b.Module)
	}
	return b
}

// digestOf leaves out what reaches no project: the engine's tests, and the
// line ends of the checkout.
func digestOf(trees ...fs.FS) (string, error) {
	sum := sha256.New()
	for _, tree := range trees {
		err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(tree, name)
			fmt.Fprintf(sum, "%x %s\n", sha256.Sum256(merge.LF(text)), name)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// ID is a short name for the build, fit for a file's name. It is empty for the
// zero Build.
func (b Build) ID() string {
	digest := strings.TrimPrefix(b.Digest, "sha256:")
	switch {
	case b.Revision != "" && b.Modified:
		return fmt.Sprintf("%.12s-modified-%.8s", b.Revision, digest)
	case b.Revision != "":
		return fmt.Sprintf("%.12s", b.Revision)
	case digest != "":
		return fmt.Sprintf("digest-%.12s", digest)
	}
	return ""
}

var (
	revisionForm = regexp.MustCompile(`^[0-9a-f]{0,64}$`)
	digestForm   = regexp.MustCompile(`^(sha256:[0-9a-f]{64})?$`)
)

// wellFormed guards a build that was read from a lock, since errors repeat it
// in commands to run.
func (b Build) wellFormed() bool {
	return revisionForm.MatchString(b.Revision) && digestForm.MatchString(b.Digest) && (b.Module == "" || semver.IsValid(b.Module))
}
