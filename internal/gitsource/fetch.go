package gitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Limits bound one fetch.
type Limits struct {
	Time  time.Duration
	Bytes int64 // of the commit, as git stores it
}

// DefaultLimits let a commit of a large repository through.
var DefaultLimits = Limits{Time: 2 * time.Minute, Bytes: 256 << 20}

var shortCommit = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

// Fetch downloads the commit that the source names, without its history, and calls read with
// its folder. The folder is valid only during that call. Nothing is checked out, so no hook,
// filter or submodule of the repository runs.
func (s Source) Fetch(ctx context.Context, limits Limits, read func(fs.FS) error) (commit string, err error) {
	dir, err := os.MkdirTemp("", "kgen-fetch-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, fmt.Errorf("git did not finish within the limit of %s: check that git ls-remote %s works", limits.Time, s.URL))
	defer cancel()

	r := repository{dir, s}
	if commit, err = r.download(ctx, limits.Bytes); err != nil {
		return "", fmt.Errorf("cannot fetch %s: %w", s, err)
	}
	folder, err := r.list(ctx, commit)
	if err == nil {
		err = read(folder)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", s, err)
	}
	return commit, nil
}

func (r repository) download(ctx context.Context, maxBytes int64) (commit string, err error) {
	if _, err := r.git(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	tooLarge := fmt.Errorf("the commit passes the limit of %d MiB: keep the profiles in a smaller repository", maxBytes>>20)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
			if r.size() > maxBytes {
				stop(tooLarge)
			}
		}
	}()

	fetch := []string{"fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", r.source.URL, cmp.Or(r.source.Ref, "HEAD")}
	_, err = r.git(ctx, fetch...)
	if _, hasPassword := r.source.login.Password(); err != nil && r.source.HasCredentials() && !hasPassword {
		// It was not a token, then, but the name of a user whom git's own helpers may know.
		anonymous := r
		anonymous.source.login = nil
		if _, again := anonymous.git(ctx, fetch...); again == nil {
			err = nil
		}
	}
	if _, said := errors.AsType[*gitError](err); said {
		return "", fmt.Errorf("%w\n%s", err, r.source.advice())
	} else if err != nil {
		return "", err
	} else if r.size() > maxBytes {
		return "", tooLarge
	}
	out, err := r.git(ctx, "rev-parse", "--verify", "FETCH_HEAD^{commit}")
	return strings.TrimSpace(string(out)), err
}

func (s Source) advice() string {
	if shortCommit.MatchString(s.Ref) {
		return "To name a commit, give all 40 of its digits."
	}
	return "Check the URL and the ref with git ls-remote " + s.URL + ". kgen lets git ask for no password and no host key."
}

func (r repository) size() (total int64) {
	// A file that git has just renamed is counted the next time.
	_ = filepath.WalkDir(r.dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
