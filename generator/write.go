package generator

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas/load"
	"github.com/kgen/kgen/specs"
)

// Generate resolves answers under the built-in profiles, and writes the
// project to dir. The paths of its schemas begin at dir.
func Generate(ctx context.Context, dir string, answers questions.Answers) (specs.Spec, error) {
	answers, err := Place(dir, answers)
	if err != nil {
		return specs.Spec{}, err
	}
	spec, err := profiles.Resolve(answers)
	if err != nil {
		return specs.Spec{}, err
	}
	if spec, err = InModule(dir, spec); err != nil {
		return specs.Spec{}, err
	}
	if spec, err = LoadSchemas(profiles.Builtin(), spec, dir, load.Source{Fresh: true}); err != nil {
		return specs.Spec{}, err
	}
	files, err := Render(spec)
	if err != nil {
		return specs.Spec{}, err
	}
	plan, err := NewPlan(spec, dir, files)
	if err != nil {
		return specs.Spec{}, err
	}
	return spec, plan.Write(ctx)
}

// Write carries out the plan, or else leaves the folder as it was.
//
// The files are first written to a hidden folder on the same disk, which is
// where a full disk or a cancelled ctx stops it. A new folder then appears by
// one rename. An existing one takes a few, with the lock last; if the process
// is killed among them, the same command completes the project.
func (p Plan) Write(ctx context.Context) error {
	write := p.writePackage
	if p.forHost == nil {
		write = func(ctx context.Context) error { return writeSteps(ctx, p.Dir, p.Steps) }
	}
	if err := write(ctx); err != nil {
		return fmt.Errorf("write %s: %w", p.Dir, err)
	}
	return nil
}

// writePackage stages the package together with its part of the engine.
func (p Plan) writePackage(ctx context.Context) error {
	release, err := Exclusively(p.Host.Dir)
	if err != nil {
		return err
	}
	defer release()
	// Another run may have added a package since the plan was made.
	steps, edits, err := p.forHost()
	if err != nil {
		return err
	}
	for _, step := range p.Steps {
		step.Path = p.Host.Down + "/" + step.Path
		steps = append(steps, step)
	}
	undo, err := p.Host.apply(edits)
	if err != nil {
		return err
	}
	if err := writeSteps(ctx, p.Host.Dir, steps); err != nil {
		return errors.Join(err, undo())
	}
	return nil
}

func writeSteps(ctx context.Context, dir string, steps []Step) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	root, missing, err := nearestFolder(dir)
	if err != nil {
		return err
	}
	prefix := fmt.Sprintf(".kgen-staging-%08x-", crc32.ChecksumIEEE([]byte(dir)))
	staging, err := os.MkdirTemp(root, prefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	m := move{aside: staging, replace: map[string]bool{}}
	tree := filepath.Join(staging, "tree")
	if err := os.Mkdir(tree, 0o777); err != nil {
		return err
	}
	for _, step := range steps {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		path := filepath.Join(missing, filepath.FromSlash(step.Path))
		if err := stage(step, filepath.Join(tree, path), filepath.Join(root, path)); err != nil {
			return err
		}
		m.replace[filepath.Join(root, path)] = step.Action == Extend
	}
	if err := m.into(tree, root); err != nil {
		return errors.Join(err, m.undo())
	}
	removeLeftovers(root, prefix)
	if missing == "" {
		removeLeftovers(filepath.Dir(root), prefix) // of a run that was killed just after it made dir
	}
	return nil
}

// nearestFolder splits dir into the part that exists and the part that is missing.
func nearestFolder(dir string) (root, missing string, err error) {
	for root = dir; ; root = filepath.Dir(root) {
		if _, err = os.Stat(root); !errors.Is(err, fs.ErrNotExist) || root == filepath.Dir(root) {
			return root, missing, err
		}
		missing = filepath.Join(filepath.Base(root), missing)
	}
}

// stage writes at path what step will put at target.
func stage(step Step, path, target string) error {
	if step.Action == Keep {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(path, step.Content, WithRunBit(0o666, step.Executable)); err != nil || step.Action == Create {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	return os.Chmod(path, info.Mode()|WithRunBit(info.Mode(), step.Executable))
}

// removeLeftovers removes the staging folders of runs for the same target that
// were killed. Nothing depends on it, so it reports no error.
func removeLeftovers(root, prefix string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.RemoveAll(filepath.Join(root, entry.Name()))
		}
	}
}

// A move renames a staged tree into place, and can take that back.
type move struct {
	replace map[string]bool // the files that may exist already
	aside   string          // a folder for copies of the replaced files
	back    [][2]string     // the renames that undo what was done
}

// into moves the entries of the folder from into the folder to.
func (m *move) into(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	// The records go last, so that a folder with a lock is a whole project.
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == RecordsDir }); i >= 0 {
		entries = slices.Concat(entries[:i], entries[i+1:], entries[i:i+1])
	}
	for _, entry := range entries {
		if err := m.entry(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), entry.IsDir()); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) entry(from, to string, isDir bool) error {
	info, err := os.Lstat(to)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err := os.Rename(from, to)
		if err == nil {
			m.back = append(m.back, [2]string{to, from})
		} else if isDir && errors.Is(err, fs.ErrExist) {
			return m.into(from, to) // another run has just made this parent
		}
		return err
	case err != nil:
		return err
	case isDir && info.IsDir():
		return m.into(from, to)
	case !m.replace[to]:
		return fmt.Errorf("%s appeared while the project was being written: move it away, and run this again", to)
	}
	// The old file is copied, not moved, so that a kill cannot take it away.
	old, err := os.ReadFile(to)
	if err != nil {
		return err
	}
	kept := filepath.Join(m.aside, fmt.Sprint("old-", len(m.back)))
	if err := os.WriteFile(kept, old, info.Mode()); err != nil {
		return err
	}
	m.back = append(m.back, [2]string{kept, to})
	return os.Rename(from, to)
}

func (m *move) undo() error {
	var errs []error
	for _, rename := range slices.Backward(m.back) {
		errs = append(errs, os.Rename(rename[0], rename[1]))
	}
	return errors.Join(errs...)
}
