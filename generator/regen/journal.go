package regen

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/generator"
)

// A run first writes every new file, and a journal of where each goes, to a
// staging folder at the module's root. One rename to pendingDir then commits it:
// before that the module is the old one, and after it any run completes the new one.
const (
	stagingPrefix  = "staging-"
	pendingDir     = generator.PendingDir
	journalName    = "journal.json"
	journalPath    = pendingDir + "/" + journalName
	journalVersion = 1
	runBitVersion  = 2 // of a journal that has an entry with a run bit
)

type journal struct {
	Version int     `json:"version"`
	Entries []entry `json:"entries"` // the staged file of each is named by its index
}

// An entry holds a file's hashes. Each is empty where there is no file.
type entry struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`

	Executable *bool `json:"executable,omitempty"` // as in Step
}

func hashOf(content []byte) string {
	if content == nil {
		return ""
	}
	return generator.Hash(content)
}

func apply(ctx context.Context, dir string, steps []Step) error {
	if len(steps) == 0 {
		return nil
	}
	if err := commit(ctx, dir, steps); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	kept, err := complete(dir)
	if err == nil && len(kept) > 0 {
		err = fmt.Errorf("the project was updated, but files were edited meanwhile: your versions are in %s", strings.Join(kept, ", "))
	}
	return err
}

func commit(ctx context.Context, dir string, steps []Step) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	staging := generator.RecordsDir + "/" + stagingPrefix + rand.Text()
	if err := root.Mkdir(staging, 0o777); err != nil {
		return err
	}
	defer func() { _ = root.RemoveAll(staging) }() // the next run tries again

	// The locks go last, so that they never list files that are not there yet.
	var files, locks []Step
	for _, step := range steps {
		if strings.HasSuffix(step.Path, generator.LockPath) || step.Path == generator.EngineLockPath {
			locks = append(locks, step)
		} else {
			files = append(files, step)
		}
	}
	j := journal{Version: journalVersion}
	for i, step := range append(files, locks...) {
		j.Entries = append(j.Entries, entry{step.Path, hashOf(step.Before), hashOf(step.After), step.Executable})
		if step.Executable != nil {
			j.Version = runBitVersion
		}
		if err := errors.Join(context.Cause(ctx), store(root, path.Join(staging, strconv.Itoa(i)), "", step.After)); err != nil {
			return err
		}
	}
	text, err := json.Marshal(j)
	if err != nil {
		return err
	}
	if err := store(root, path.Join(staging, journalName), "", text); err != nil {
		return err
	}
	return root.Rename(staging, pendingDir)
}

// store writes any content to name, with the permissions of the file like if
// there is one.
func store(root *os.Root, name, like string, content []byte) error {
	if content == nil {
		return nil
	}
	f, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if info, missing := root.Stat(like); missing == nil {
		err = errors.Join(err, f.Chmod(info.Mode()))
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// complete carries out the pending journal, and can do so more than once. It
// returns the copies that it kept of files that were edited since the plan.
func complete(dir string) (kept []string, err error) {
	j, err := readJournal(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for i, e := range j.Entries {
		saved, err := e.carryOut(root, path.Join(pendingDir, strconv.Itoa(i)))
		if err == nil {
			err = e.setRunBit(root)
		}
		if err != nil {
			return kept, fmt.Errorf("the project is partly updated: %w; fix that and run kgen regen again, which completes it", err)
		}
		if saved != "" {
			kept = append(kept, saved)
		}
	}
	// The journal goes first: without it, what is left is never read.
	return kept, errors.Join(root.Remove(journalPath), root.RemoveAll(pendingDir))
}

func hasJournal(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, filepath.FromSlash(journalPath)))
	return err == nil
}

func readJournal(dir string) (journal, error) {
	var j journal
	text, err := generator.ReadFile(dir, journalPath)
	if err != nil {
		return j, err
	}
	err = json.Unmarshal(text, &j)
	if j.Version > runBitVersion {
		return j, fmt.Errorf("%s was written by a newer kgen: upgrade kgen", journalPath)
	}
	for _, e := range j.Entries {
		if !fs.ValidPath(e.Path) || strings.Contains(e.Path, `\`) || slices.Contains(strings.Split(strings.ToLower(e.Path), "/"), ".git") {
			err = errors.Join(err, fmt.Errorf("%q is not a file of the module", e.Path))
		}
	}
	if err != nil {
		return j, fmt.Errorf("%s is damaged (%w): delete %s, and restore the project from version control", journalPath, err, pendingDir)
	}
	return j, nil
}

func (e entry) carryOut(root *os.Root, staged string) (kept string, err error) {
	now, err := generator.ReadFile(root.Name(), e.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if hashOf(now) == e.After {
		return "", nil
	}
	if now != nil && hashOf(now) != e.Before {
		kept = keptPath(e.Path, now)
		if err := move(root, e.Path, kept); err != nil {
			return "", err
		}
	}
	if e.After != "" {
		// The staged file stays, in case a checkout undoes this before the rest is done.
		content, err := root.ReadFile(staged)
		if err == nil {
			err = store(root, staged+".new", e.Path, content)
		}
		if err == nil {
			err = move(root, staged+".new", e.Path)
		}
		return kept, err
	}
	if err := root.Remove(e.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return kept, err
	}
	for dir := path.Dir(e.Path); dir != "." && root.Remove(dir) == nil; { // only an empty one goes
		dir = path.Dir(dir)
	}
	return kept, nil
}

func move(root *os.Root, from, to string) error {
	if err := root.MkdirAll(path.Dir(to), 0o777); err != nil {
		return err
	}
	return root.Rename(from, to)
}

// removeStaging removes what killed runs left before their commit, or of a
// journal that they had carried out. Nothing depends on it, so it reports no error.
func removeStaging(dir string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	_ = root.RemoveAll(pendingDir)
	entries, _ := os.ReadDir(filepath.Join(dir, generator.RecordsDir))
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), stagingPrefix) {
			_ = root.RemoveAll(generator.RecordsDir + "/" + e.Name())
		}
	}
}
