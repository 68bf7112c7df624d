package e2e

import (
	"path/filepath"
	"regexp"
	"testing"
)

func TestInstalledKgenNeedsNothingElse(t *testing.T) {
	t.Parallel()
	repository, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	for name, install := range map[string]string{
		"archive": `here=$PWD
			(cd "$REPOSITORY" && go run ./internal/dist "$here/dist" "$(go env GOOS)/$(go env GOARCH)")
			(cd dist && sha256sum -c SHA256SUMS)
			mkdir bin && tar -xzf dist/*.tar.gz -C bin --strip-components 1`,
		"clone": `git clone -q "file://$REPOSITORY" clone
			GOBIN=$PWD/bin make -C clone install
			rm -rf clone`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			shell(t, dir, install, "REPOSITORY="+repository)
			out := shell(t, dir, `bin/kgen new --module example.com/deposits --semantics at-least-once && make -C deposits demo`)
			if !regexp.MustCompile(`lost +0\n`).MatchString(out) {
				t.Errorf("the demo printed:\n%s", out)
			}
		})
	}
}
