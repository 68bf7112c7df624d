package generator

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

func teamOf(t *testing.T, source string, policy []byte) Team {
	t.Helper()
	files, err := profiles.TakeSnapshot(fstest.MapFS{"policy.yaml": {Data: policy}})
	if err != nil {
		t.Fatal(err)
	}
	team, err := newTeam(source, "0123456789abcdef0123456789abcdef01234567", files)
	if err != nil {
		t.Fatal(err)
	}
	return team
}

const zstdPolicy = "answers:\n  - {key: compression, default: zstd, reason: It is small.}\n"

func TestProfilesAreTheSameHoweverTheyWereSaved(t *testing.T) {
	utf16 := []byte{0xff, 0xfe}
	for _, c := range []byte(zstdPolicy) {
		utf16 = append(utf16, c, 0)
	}
	clean := teamOf(t, "a", []byte(zstdPolicy))
	for _, saved := range [][]byte{utf16, []byte("\ufeffanswers:\r\n  - {key: compression, default: zstd, reason: It is small.}\r\n")} {
		if !teamOf(t, "a", saved).SameFiles(clean) {
			t.Errorf("%q differs from the clean policy", saved)
		}
	}
	if teamOf(t, "a", []byte(zstdPolicy+"# more\n")).SameFiles(clean) {
		t.Error("another policy counts as the same")
	}
}

func TestProjectsWithOnePinShareOneCatalog(t *testing.T) {
	const source = "file:///nowhere/profiles#v1"
	team, finder := teamOf(t, source, []byte(zstdPolicy)), NewFinder("")
	catalogs := map[*profiles.Catalog]bool{}
	for _, module := range []string{"example.com/a", "example.com/b"} {
		spec, err := team.Resolve(questions.Answers{"module": module, "semantics": "at-least-once"})
		if err != nil {
			t.Fatal(err)
		}
		files, err := RenderFrom(spec, questions.AnswersFile{Profiles: source})
		if err == nil {
			files, err = files.WithProfiles(team)
		}
		if err != nil {
			t.Fatal(err)
		}
		dir := filepath.Join(t.TempDir(), "project")
		if err := os.CopyFS(dir, fstest.MapFS{ProfilesPath: {Data: files.Find(ProfilesPath).Content}}); err != nil {
			t.Fatal(err)
		}
		found, err := finder.WithoutFlag().Find(dir, source)
		if err != nil || found.Commit != team.Commit {
			t.Fatalf("got the commit %q and %v", found.Commit, err)
		}
		catalogs[found.Catalog] = true
	}
	if len(catalogs) != 1 {
		t.Errorf("the copy was parsed %d times", len(catalogs))
	}
}
