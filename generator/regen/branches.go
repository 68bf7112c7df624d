package regen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/explain"
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/internal/gitmerge"
	"github.com/kgen/kgen/templates"
)

// A branch is one side of a merge in which both sides regenerated the project. The
// files are then a mixture of two renderings, which no one lock describes.
type branch struct {
	lock generator.Lock
	// read returns the branch's version of a file, or nil. It is itself nil if the
	// branch is known only from conflict markers.
	read func(name string) []byte
}

// open reads the project. After a merge, its lock lists the files of both branches.
func (p *planner) open(ctx context.Context) (generator.Project, error) {
	lock, lockErr := generator.ReadLock(p.Dir)
	if err := p.findBranches(ctx, lock, lockErr == nil); err != nil {
		return generator.Project{}, fmt.Errorf("%s, on one side of the merge: %w", filepath.Join(p.Dir, filepath.FromSlash(generator.LockPath)), err)
	}
	switch {
	case lockErr != nil && !p.merging():
		return generator.Open(p.Dir) // which says what is wrong
	case lockErr != nil:
		lock = p.branches[0].lock
	}
	lock.Files = filesOfAll(lock, p.branches)
	return generator.OpenWith(p.Dir, &lock)
}

func (p *planner) merging() bool { return len(p.branches) > 0 }

// fromGit reports whether the branches' files are at hand.
func (p *planner) fromGit() bool { return p.merging() && p.branches[0].read != nil }

func filesOfAll(lock generator.Lock, branches []branch) map[string]generator.LockedFile {
	files := map[string]generator.LockedFile{}
	for _, b := range branches {
		maps.Copy(files, b.lock.Files)
	}
	maps.Copy(files, lock.Files)
	return files
}

// findBranches asks git for the sides of an unsettled merge, and else looks for them in the lock.
func (p *planner) findBranches(ctx context.Context, lock generator.Lock, readable bool) error {
	text, _ := p.read(generator.LockPath) // Open reports what is wrong
	if text == nil {
		return nil
	}
	if repo, found := gitmerge.Around(generator.RealPath(p.Dir)); found {
		// A check of many projects starts no process for one whose files agree with its lock.
		consistent := readable && p.agreesWith(lock)
		if !consistent || !p.opts.DryRun || repo.Merging() {
			if err := p.askGit(ctx, repo, text, consistent); err != nil || p.merging() {
				return err
			}
		}
	}
	if sides := merge.Sides(merge.Plain(text)); len(sides) > 1 {
		for _, side := range sides {
			lock, err := generator.DecodeLock(side)
			if err != nil {
				return err
			}
			p.branches = append(p.branches, branch{lock: lock})
		}
	}
	return nil
}

func (p *planner) askGit(ctx context.Context, repo gitmerge.Repository, lockText []byte, consistent bool) error {
	m, found := repo.Last(ctx, generator.LockPath)
	if !found {
		return nil
	}
	at := func(c gitmerge.Commit) string { return hashOf(c.Read(ctx, generator.LockPath)) }
	now, ours, theirs, ancestor := hashOf(lockText), at(m.Ours), at(m.Theirs), at(m.Ancestor)
	switch {
	case ours == "" || theirs == "" || ours == theirs || ours == ancestor || theirs == ancestor:
		return nil // at most one side regenerated
	case m.Result.Exists() && at(m.Result) != now, consistent && now != ours && now != theirs:
		return nil // a run since the merge has settled it
	}
	for _, commit := range []gitmerge.Commit{m.Ours, m.Theirs} {
		lock, err := generator.DecodeLock(commit.Read(ctx, generator.LockPath))
		if err != nil {
			return err
		}
		p.branches = append(p.branches, branch{lock, func(name string) []byte { return commit.Read(ctx, name) }})
	}
	return nil
}

// agreesWith reports whether kgen's files and the merge bases are those that lock lists.
func (p *planner) agreesWith(lock generator.Lock) bool {
	for name, locked := range lock.Files {
		if locked.Owner == templates.Shared {
			name = locked.Base
		} else if locked.Owner != templates.Kgen {
			continue
		}
		text, _ := p.read(name)
		if _, same := withoutHeader(name, merge.LF(text), hashesTo(locked.Hash)); text != nil && !same {
			return false
		}
	}
	return true
}

func hashesTo(hashes ...string) func([]byte) bool {
	return func(text []byte) bool { return slices.Contains(hashes, generator.Hash(text)) }
}

// engineBranches returns the branches as the engine's folder, which is Up from the project, has them.
func (p *planner) engineBranches(up string, lockText []byte) (branches []branch, _ error) {
	add := func(text []byte, read func(string) []byte) error {
		lock, err := generator.DecodeEngineLock(up+generator.EngineLockPath, text)
		branches = append(branches, branch{asProjectLock(lock), read})
		return err
	}
	var errs []error
	if p.fromGit() {
		for _, b := range p.branches {
			read := func(name string) []byte { return b.read(up + name) }
			errs = append(errs, add(read(generator.EngineLockPath), read))
		}
	} else if sides := merge.Sides(merge.Plain(lockText)); len(sides) > 1 {
		errs = append(errs, add(sides[0], nil), add(sides[1], nil))
	}
	return branches, errors.Join(errs...)
}

func asProjectLock(engine generator.EngineLock) generator.Lock {
	lock := generator.Lock{Files: map[string]generator.LockedFile{}}
	for name, hash := range engine.Files {
		lock.Files[name] = generator.LockedFile{Owner: templates.Kgen, Hash: hash}
	}
	return lock
}

// addBranchMigrations adds what each branch leaves behind, as either may be the one that is deployed.
func (p *planner) addBranchMigrations(teamDir string) {
	add := func(list *[]string, texts []string) {
		for _, text := range texts {
			if !slices.Contains(*list, text) {
				*list = append(*list, text)
			}
		}
	}
	for _, b := range p.branches {
		add(&p.Migrations, changesOf(b.lock, p.Spec, teamDir).Migrations)
		add(&p.Notes, explain.Advisories(p.Spec, b.lock.Answers))
	}
}

// excuseMigrations turns the migrations of a merge into notes if there is nothing to
// write. No run could then record that they were accepted.
func (p *planner) excuseMigrations() {
	if p.merging() && len(p.Steps) == 0 {
		p.Problems = slices.DeleteFunc(p.Problems, func(problem Problem) bool { return problem.Kind == Migration })
		p.Notes = append(p.Notes, p.Migrations...)
	}
}

// hashesOf returns the hash of each rendering of a file that the project may hold.
func (p *planner) hashesOf(name string) []string {
	hashes := []string{p.project.Lock.Files[name].Hash}
	for _, b := range p.branches {
		hashes = append(hashes, b.lock.Files[name].Hash)
	}
	return hashes
}

// renderings returns the text that kgen wrote for a file on each branch, where that is known.
func (p *planner) renderings(name string) (texts [][]byte) {
	for _, b := range p.branches {
		locked, listed := b.lock.Files[name]
		if !listed || b.read == nil {
			continue
		}
		from := name
		if locked.Owner == templates.Shared {
			from = locked.Base
		}
		text := merge.LF(b.read(from))
		if fits := hashesTo(locked.Hash); fits(text) {
			texts = append(texts, text)
		} else if _, body, found := merge.CutHeader(name, text, fits); found {
			texts = append(texts, body)
		}
	}
	if base := p.project.Lock.Files[name].Base; len(texts) == 0 && base != "" {
		if text, _ := p.read(base); text != nil {
			return merge.Sides(merge.LF(text))
		}
	}
	return texts
}

// unedited reports whether a file holds only what kgen wrote, or writes now as fresh,
// and returns its licence header. Fresh is nil if the file is no longer rendered.
func (p *planner) unedited(name string, text, fresh []byte) (header merge.Header, ok bool) {
	text = merge.LF(text)
	// First the test that needs no hash.
	if header, ok = withoutHeader(name, text, func(body []byte) bool { return bytes.Equal(body, fresh) }); ok && fresh != nil {
		return header, true
	}
	locked := hashesTo(p.hashesOf(name)...)
	if header, ok = withoutHeader(name, text, locked); ok {
		return header, true
	}
	var versions [][]byte
	if p.merging() {
		versions = p.renderings(name)
	}
	if fresh != nil {
		versions = append(versions, fresh)
	}
	for _, side := range merge.Sides(text) {
		if header, ok = withoutHeader(name, side, locked); ok {
			continue
		} else if len(versions) == 0 {
			return header, false
		}
		header, side, _ = merge.CutHeaderAbove(name, side, versions[0])
		if !bytes.Equal(side, merge.Nearest(side, versions...)) {
			return header, false
		}
	}
	return header, true
}

// mayBeMixed reports whether one of kgen's files that is not unedited is more likely
// the work of git than of a person.
func (p *planner) mayBeMixed(f generator.File, text []byte) bool {
	sides := merge.Sides(merge.LF(text))
	if !p.fromGit() {
		return len(sides) > 1 || p.merging() && p.branches[0].lock.Files[f.Path] != p.branches[1].lock.Files[f.Path]
	}
	versions := p.renderings(f.Path)
	if len(versions) < 2 || bytes.Equal(versions[0], versions[1]) {
		return false
	}
	known := lineSet(slices.Concat(versions[0], versions[1], f.Content))
	for _, side := range sides {
		_, side, _ = merge.CutHeaderAbove(f.Path, side, f.Content)
		for line := range lineSet(side) {
			if !known[line] {
				return false
			}
		}
	}
	return true
}

func lineSet(text []byte) map[string]bool {
	lines := map[string]bool{}
	for line := range bytes.Lines(text) {
		lines[string(line)] = true
	}
	return lines
}

// droppedByOneBranch reports whether a shared file is missing because one branch had
// no use for it, and not because the team deleted it.
func (p *planner) droppedByOneBranch(name string) bool {
	unlisted := func(b branch) bool { return b.lock.Files[name].Hash == "" }
	return p.fromGit() && slices.ContainsFunc(p.branches, unlisted) &&
		slices.ContainsFunc(p.branches, func(b branch) bool { return !unlisted(b) && b.read(name) != nil })
}

// settleShared plans a shared file that git has merged, and reports whether it did.
// Each side of its conflicts gets the fresh rendering, and then only the team's
// edits can differ.
func (p *planner) settleShared(f generator.File, theirs []byte) bool {
	sides, bases := merge.Sides(merge.Plain(theirs)), p.renderings(f.Path)
	if len(bases) == 0 || bytes.IndexByte(theirs, 0) >= 0 || merge.HasConflict(merge.Plain(theirs)) {
		return false
	}
	changes := slices.ContainsFunc(bases, func(base []byte) bool { return !bytes.Equal(base, f.Content) })
	if !changes && len(sides) == 1 {
		return true
	}
	clean := true
	for i, side := range sides {
		header, body, _ := merge.CutHeaderAbove(f.Path, side, bases[0])
		merged, ok := merge.Text(merge.Nearest(body, append(bases, f.Content)...), body, f.Content)
		sides[i], clean = header.Onto(merged), clean && ok
	}
	merged := sides[0]
	if len(sides) > 1 && clean && !bytes.Equal(sides[0], sides[1]) {
		// With one base, the other branch's generated lines would pass for edits.
		merged, clean = merge.Both(f.Content, sides[0], sides[1])
		clean = clean && (p.fromGit() || len(bases) > 1)
	}
	switch {
	case clean:
		p.write(f, Merge, theirs, merged)
	case len(sides) > 1:
		p.conflictOfTheirOwn(f.Path)
	default:
		p.write(f, MarkConflict, theirs, merged)
		p.problem(Conflict, f.Path, "You and the template changed the same lines. Both versions are kept, between <<<<<<< and >>>>>>>.")
	}
	return true
}

func (p *planner) conflictOfTheirOwn(name string) {
	p.problem(Unresolved, name, "It has a conflict from a merge, which involves your own edits: resolve that. For the lines that kgen wrote, take either side.")
}
