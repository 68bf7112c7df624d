package generator

import (
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/kgen/kgen/specs"
)

const revision = "0123456789abcdef0123456789abcdef01234567"

var committed = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)

func TestBuildOf(t *testing.T) {
	const pseudo = "v0.0.0-20260304050607-0123456789ab"
	git := []debug.BuildSetting{
		{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: revision},
		{Key: "vcs.time", Value: "2026-03-04T05:06:07Z"}, {Key: "vcs.modified", Value: "true"},
	}
	kgen := func(version string) debug.Module { return debug.Module{Path: specs.KgenModule, Version: version} }
	for name, c := range map[string]struct {
		info debug.BuildInfo
		want Build
	}{
		"a checkout":             {debug.BuildInfo{Main: kgen(pseudo + "+dirty"), Settings: git}, Build{Revision: revision, Time: committed, Modified: true}},
		"go install of a commit": {debug.BuildInfo{Main: kgen(pseudo)}, Build{Revision: revision[:12], Time: committed, Module: pseudo}},
		"go install of a tag":    {debug.BuildInfo{Main: kgen("v0.2.0")}, Build{Module: "v0.2.0"}},
		"a folder without git":   {debug.BuildInfo{Main: kgen("(devel)")}, Build{}},
		"a program's dependency": {debug.BuildInfo{Deps: []*debug.Module{new(kgen("v0.2.0"))}, Settings: git}, Build{Module: "v0.2.0"}},
	} {
		if got := BuildOf(&c.info, ""); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestDigestFollowsWhatReachesAProject(t *testing.T) {
	digest := func(name, text, test string) string {
		sum, err := digestOf(fstest.MapFS{name: {Data: []byte(text)}, "a_test.go": {Data: []byte(test)}})
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	base := digest("a.go", "x\n", "")
	if digest("a.go", "y\n", "") == base || digest("b.go", "x\n", "") == base {
		t.Error("another text or name gives the same digest")
	}
	if digest("a.go", "x\r\n", "a new test") != base {
		t.Error("line ends or a test change the digest")
	}
}

func TestOnlyABuildThatIsNoOlderMayChangeAProject(t *testing.T) {
	const allowed, newer, unknown = "", "written by a newer kgen", "may be newer"
	wrote := Build{Revision: revision, Time: committed, Digest: "a"}
	edited := Build{Revision: revision, Time: committed, Modified: true, Digest: "b"}
	for name, c := range map[string]struct {
		wrote, runs Build
		want        string
	}{
		"the same":                     {wrote, wrote, allowed},
		"a later commit":               {wrote, Build{Revision: "ff", Time: committed.Add(time.Second), Digest: "b"}, allowed},
		"an earlier commit":            {wrote, Build{Revision: "ff", Time: committed.Add(-time.Second), Digest: "a"}, newer},
		"another commit of that time":  {wrote, Build{Revision: "ff", Time: committed, Digest: "b"}, unknown},
		"changes on top":               {wrote, edited, allowed},
		"without those changes":        {edited, wrote, unknown},
		"no commit, same templates":    {wrote, Build{Digest: "a"}, allowed},
		"no commit, other templates":   {wrote, Build{Digest: "b"}, unknown},
		"after a build with no commit": {Build{Digest: "b"}, wrote, unknown},
	} {
		err := Lock{Kgen: Version, Build: c.wrote}.CheckBuild(c.runs)
		if (err == nil) != (c.want == allowed) || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestRenderingNamesNoBuildAndWritingDoes(t *testing.T) {
	if lock, err := filesOf(t, nil).Lock(); err != nil || lock.Build != (Build{}) {
		t.Errorf("the rendered lock has the build %+v (%v)", lock.Build, err)
	}
	dir := t.TempDir()
	if _, err := Generate(t.Context(), dir, specOf(t, nil).Recorded()); err != nil {
		t.Fatal(err)
	}
	if lock, err := ReadLock(dir); err != nil || lock.Build != ThisBuild() || lock.Build.Digest == "" {
		t.Errorf("the written lock has the build %+v (%v)", lock.Build, err)
	}
}
