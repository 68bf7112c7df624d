// Package gitmerge asks git which two commits a folder's files were merged from.
// It only reads. Without git, or outside a repository, it finds no merge.
package gitmerge

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// A Merge joins two commits. Ancestor is empty if git knows of none that they share.
type Merge struct {
	Ours, Theirs, Ancestor Commit
	// Result is empty while the merge is in progress.
	Result Commit
}

// A Commit is a revision, as seen from one folder of its work tree.
type Commit struct{ dir, id string }

// Read returns the commit's version of a file, named from that folder, or nil.
func (c Commit) Read(ctx context.Context, name string) []byte {
	if c.id == "" {
		return nil
	}
	return git(ctx, c.dir, "cat-file", "blob", c.id+":./"+name)
}

// Exists reports whether c names a commit.
func (c Commit) Exists() bool { return c.id != "" }

// A Repository is the git repository around a folder.
type Repository struct{ dir, gitDir string }

// Around returns the repository that holds dir, an absolute path. It runs nothing.
func Around(dir string) (r Repository, found bool) {
	for top := dir; ; top = filepath.Dir(top) {
		gitDir := filepath.Join(top, ".git")
		if info, err := os.Stat(gitDir); err == nil {
			if info.Mode().IsRegular() { // a linked work tree or a submodule
				link, _ := os.ReadFile(gitDir)
				if gitDir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")); !filepath.IsAbs(gitDir) {
					gitDir = filepath.Join(top, gitDir)
				}
			}
			return Repository{dir, gitDir}, true
		} else if top == filepath.Dir(top) {
			return Repository{}, false
		}
	}
}

var commitID = regexp.MustCompile(`(?m)^(?:commit )?([0-9a-f]{40,64})\b`)

// incoming returns the commit that is being merged into HEAD, if any, and whether
// only its own changes are.
func (r Repository) incoming() (id string, picked bool) {
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(r.gitDir, name))
		return err == nil
	}
	for _, name := range []string{"MERGE_HEAD", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REBASE_HEAD"} {
		text, _ := os.ReadFile(filepath.Join(r.gitDir, name))
		// A finished rebase can leave its file behind.
		if m := commitID.FindSubmatch(text); m != nil && (name != "REBASE_HEAD" || exists("rebase-merge") || exists("rebase-apply")) {
			return string(m[1]), name == "CHERRY_PICK_HEAD" || name == "REBASE_HEAD"
		}
	}
	return "", false
}

// Merging reports whether a merge, a rebase or a cherry-pick is in progress. It runs nothing.
func (r Repository) Merging() bool {
	id, _ := r.incoming()
	return id != ""
}

// Last returns the merge that is in progress, or else the last commit that
// changed the named file, if that is a merge.
func (r Repository) Last(ctx context.Context, name string) (m Merge, found bool) {
	commit := func(id string) Commit { return Commit{r.dir, id} }
	switch id, picked := r.incoming(); {
	case picked:
		return Merge{Ours: commit("HEAD"), Theirs: commit(id), Ancestor: commit(id + "^")}, true
	case id != "":
		m = Merge{Ours: commit("HEAD"), Theirs: commit(id)}
	default:
		ids := strings.Fields(string(git(ctx, r.dir, "log", "-1", "--no-show-signature", "--no-follow", "--full-history", "--format=%H %P", "HEAD", "--", name)))
		if len(ids) != 3 {
			return Merge{}, false
		}
		m = Merge{Result: commit(ids[0]), Ours: commit(ids[1]), Theirs: commit(ids[2])}
	}
	m.Ancestor = commit(string(bytes.TrimSpace(git(ctx, r.dir, "merge-base", m.Ours.id, m.Theirs.id))))
	return m, true
}

// git returns a command's output, or nil if it fails.
func git(ctx context.Context, dir string, args ...string) []byte {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	// A partial clone would otherwise fetch what it lacks.
	cmd.Env = append(cmd.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.Output()
	if err != nil {
		return nil
	}
	return append([]byte{}, out...)
}
