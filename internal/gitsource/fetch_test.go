//go:build unix

package gitsource

import (
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return strings.TrimSpace(string(out))
}

// origin returns a repository whose tag v1 is one commit behind its default branch.
func origin(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	shell(t, dir, `
		git config --global user.name test && git config --global user.email test@example.com
		git init -q -b trunk && mkdir -p team/real
		echo top >a && echo one >team/a && echo real >team/real/a && head -c 1100000 /dev/zero >team/big
		ln -s real team/dir && ln -s ../a team/real/up && ln -s ../a team/out && ln -s "$PWD/a" team/absolute && ln -s loop team/loop
		git add . && git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,team/sub
		git commit -qm one && git tag -am one v1
		echo two >team/a && git add team/a && git commit -qm two`)
	return dir
}

func fetchFile(t *testing.T, text, name string, limits Limits) (content, commit string, err error) {
	t.Helper()
	source, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	commit, err = source.Fetch(t.Context(), limits, func(folder fs.FS) error {
		text, err := fs.ReadFile(folder, name)
		content = strings.TrimSpace(string(text))
		return err
	})
	return content, commit, err
}

func TestFetchFindsTheRefAndStaysInTheFolder(t *testing.T) {
	dir := origin(t)
	first, second := shell(t, dir, "git rev-parse HEAD~"), shell(t, dir, "git rev-parse HEAD")
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("GIT_DIR", filepath.Join(temp, "hook")) // as in a git hook
	for _, tc := range []struct{ ref, name, want, commit string }{
		{"", "a", "top", second},
		{"#v1:team", "a", "one", first},
		{"#trunk:team", "a", "two", second},
		{"#" + first + ":team", "dir/up", "one", first},
		{"#v1:team", "out", "leaves the folder", ""},
		{"#v1:team", "absolute", "leaves the folder", ""},
		{"#v1:team", "loop", "limit of 8 links", ""},
		{"#v1:team", "sub/a", "is a submodule", ""},
		{"#v1:team", "big", "limit of 1 MiB", ""},
		{"#v1:team/dir", "a", "has no folder team/dir", ""},
		{"#v9", "a", "Check the URL and the ref", ""},
		{"#" + first[:10], "a", "all 40", ""},
	} {
		content, commit, err := fetchFile(t, "file://"+dir+tc.ref, tc.name, DefaultLimits)
		if commit != tc.commit || err == nil && content != tc.want || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s at %s: got %q of commit %q and %v, want %q", tc.name, tc.ref, content, commit, err, tc.want)
		}
	}
	if _, _, err := fetchFile(t, "file://"+dir, "a", Limits{time.Minute, 100}); !strings.Contains(fmt.Sprint(err), "smaller repository") {
		t.Errorf("a commit past the limit gives %v", err)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}
}

func TestSSHWorksAndCannotHang(t *testing.T) {
	dir := origin(t)
	t.Setenv("GIT_SSH_VARIANT", "simple")
	// These stand in for ssh, and get the host and the command to run there.
	t.Setenv("GIT_SSH_COMMAND", `f() { sh -c "$2"; }; f`)
	for _, address := range []string{"git@localhost:" + dir, "ssh://git@localhost" + dir} {
		if content, _, err := fetchFile(t, address+"#v1", "a", DefaultLimits); content != "top" {
			t.Errorf("%s gives %q and %v", address, content, err)
		}
	}
	t.Setenv("GIT_SSH_COMMAND", "f() { sleep 600; }; f")
	if _, _, err := fetchFile(t, "git@localhost:"+dir, "a", Limits{200 * time.Millisecond, 1 << 20}); !strings.Contains(fmt.Sprint(err), "did not finish") {
		t.Errorf("a silent server gives %v", err)
	}
}

func TestCredentialsReachOnlyTheirServer(t *testing.T) {
	dir, scratch := origin(t), t.TempDir()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	other := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "" {
			t.Errorf("another server was given the password %q", password)
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, given := r.BasicAuth(); {
		case strings.HasPrefix(r.URL.Path, "/moved"):
			http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusFound)
		case !given:
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		case password == `s3cret/$'#` || user == "s3cret-token":
			backend.ServeHTTP(w, r)
		default:
			http.Error(w, "\x1b[2Jwrong password "+password, http.StatusForbidden)
		}
	}))
	defer server.Close()

	// The git in PATH notes its arguments, and the user's helper stores whatever works.
	t.Setenv("CERTIFICATE", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	shell(t, scratch, `
		echo "$CERTIFICATE" >ca.pem && git config --global credential.helper "store --file $PWD/stored"
		printf '#!/bin/sh\necho "$@" >>%s/arguments\nexec %s "$@"\n' "$PWD" "$(command -v git)" >git && chmod +x git`)
	t.Setenv("PATH", scratch+":"+os.Getenv("PATH"))
	t.Setenv("GIT_SSL_CAINFO", filepath.Join(scratch, "ca.pem"))
	t.Setenv("no_proxy", "*")

	host := strings.TrimPrefix(server.URL, "https://")
	for address, want := range map[string]string{
		"me:s3cret%2F%24%27%23@" + host + "/.git": "top",
		"s3cret-token@" + host + "/.git":          "top",
		"me:s3cret-wrong@" + host + "/.git":       "wrong password ***",
		"me:s3cret-moved@" + host + "/moved":      "prompts disabled",
		host + "/.git":                            "prompts disabled",
	} {
		content, _, err := fetchFile(t, "https://"+address+"#v1", "a", DefaultLimits)
		if got := fmt.Sprint(content, err); !strings.Contains(got, want) || strings.Contains(got, "s3cret") || strings.Contains(got, "\x1b") {
			t.Errorf("%s gives %q, want %q", address, got, want)
		}
	}
	if seen := shell(t, scratch, "touch stored; cat arguments stored"); strings.Contains(seen, "s3cret") || !strings.Contains(seen, " fetch ") {
		t.Errorf("git's arguments and stored credentials are:\n%s", seen)
	}
}
