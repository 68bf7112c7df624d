package gitsource

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	maxOutputBytes  = 32 << 20
	maxMessageRunes = 1000
)

// A repository is a bare one in a temporary folder.
type repository struct {
	dir    string
	source Source
}

// foreignVariables would send git to the caller's repository, as they do inside a hook, or
// make it log credentials. Each is a prefix.
var foreignVariables = []string{
	"GIT_DIR=", "GIT_WORK_TREE=", "GIT_COMMON_DIR=", "GIT_INDEX_FILE=", "GIT_OBJECT_DIRECTORY=", "GIT_ALTERNATE_OBJECT_DIRECTORIES=",
	"GIT_QUARANTINE_PATH=", "GIT_SHALLOW_FILE=", "GIT_NAMESPACE=", "GIT_TRACE", "GIT_CURL_VERBOSE=",
}

// loginHelper is a credential helper that answers from the environment, which unlike a
// command line is hidden from other users.
const loginHelper = `!f() { printf 'username=%s\npassword=%s\n' "$KGEN_GIT_USER" "$KGEN_GIT_PASSWORD"; }; f`

// git runs a command that can ask nothing of the user, and returns its output.
func (r repository) git(ctx context.Context, args ...string) ([]byte, error) {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return slices.ContainsFunc(foreignVariables, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
	env = append(env, "GIT_DIR="+r.dir, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never",
		"GIT_ALLOW_PROTOCOL="+cmp.Or(os.Getenv("GIT_ALLOW_PROTOCOL"), "https:ssh:file"))
	options := []string{"-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	if login := r.source.login; login != nil {
		password, _ := login.Password()
		env = append(env, "KGEN_GIT_USER="+login.Username(), "KGEN_GIT_PASSWORD="+password)
		// The user's own helpers would store the password. Ours answers only for this host,
		// wherever a redirect leads.
		host, _, _ := strings.Cut(strings.TrimPrefix(r.source.URL, "https://"), "/")
		options = append(options, "-c", "credential.helper=", "-c", "credential.https://"+host+".helper="+loginHelper)
	}
	var stdout, stderr cappedBuffer
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, &stdout, &stderr, time.Second
	detach(cmd)
	switch err := cmd.Run(); {
	case stdout.full:
		return nil, fmt.Errorf("its list of files passes the limit of %d MiB: name the folder, as in #REF:FOLDER", maxOutputBytes>>20)
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // an ssh that stays to share its connection keeps stderr open
		return stdout.buffer.Bytes(), nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("that needs git, which is not in PATH: install it")
	default:
		return nil, &gitError{r.source.message(cmp.Or(stderr.buffer.String(), err.Error()))}
	}
}

// A gitError is what git said when it failed.
type gitError struct{ message string }

func (e *gitError) Error() string { return "git says: " + e.message }

// message makes one line of git's output, without credentials or control characters. A
// server can put either in it.
func (s Source) message(output string) string {
	password, _ := s.login.Password()
	for _, secret := range []string{s.login.String(), password, url.QueryEscape(password), s.login.Username()} {
		if secret != "" {
			output = strings.ReplaceAll(output, secret, "***")
		}
	}
	words := strings.FieldsFunc(output, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.*s", maxMessageRunes, strings.Join(words, " "))
}

type cappedBuffer struct {
	buffer bytes.Buffer
	full   bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.full = b.full || b.buffer.Len()+len(p) > maxOutputBytes; b.full {
		return 0, bytes.ErrTooLarge
	}
	return b.buffer.Write(p)
}
