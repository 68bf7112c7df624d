package generator

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/specs"
)

// planPackage is NewPlan for a package, whose engine, go.mod and go.sum are
// those of the module around it.
func planPackage(spec specs.Spec, dir string, files Files) (Plan, error) {
	own := slices.DeleteFunc(slices.Clone(files), func(f File) bool { return IsModuleFile(f.Path) || IsEngineFile(f.Path) })
	plan, err := planFolder(dir, own)
	if err != nil {
		return Plan{}, err
	}
	// Another package's files would not compile beside these.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".go") && files.Find(entry.Name()) == nil && !IsProject(dir) {
			return Plan{}, fmt.Errorf("%s holds a Go package already: name a new folder", dir)
		}
	}
	if plan.Host, err = FindHost(dir); err != nil {
		return Plan{}, err
	}
	if err := plan.Host.checkNeighbours(spec); err != nil {
		return Plan{}, err
	}
	plan.Wiring = wiringOf(files)
	plan.forHost = func() ([]Step, []HostEdit, error) {
		steps, err := plan.Host.planEngine(spec, own)
		if err != nil {
			return nil, nil, err
		}
		edits, err := plan.Host.Edits(files)
		return steps, edits, err
	}
	plan.EngineSteps, plan.HostEdits, err = plan.forHost()
	return plan, err
}

// wiringOf returns the first block of Go in a package's README.
func wiringOf(files Files) string {
	_, rest, _ := strings.Cut(string(files.Find("README.md").Content), "```go\n")
	block, _, _ := strings.Cut(rest, "```")
	return block
}

// checkNeighbours refuses a package that could not share an engine with the
// projects that the module has.
func (h Host) checkNeighbours(spec specs.Spec) error {
	for _, project := range ReadTree(h.Dir).Projects {
		dir := filepath.Join(h.Dir, filepath.FromSlash(project))
		lock, err := ReadLock(dir)
		if err != nil {
			return fmt.Errorf("the new package would share its engine with %s: %w", dir, err)
		}
		switch theirs := lock.Engine(); {
		case theirs != spec.Engine:
			return fmt.Errorf("%s has --engine %s, and the projects of one module share one engine: add --engine %[2]s, or first run kgen regen %[1]s --engine %[3]s",
				dir, theirs, spec.Engine)
		case lock.Kgen != Version:
			return h.otherEngineError()
		}
	}
	return nil
}

// checkRequiredEngine refuses to generate code for one version of the engine in
// a module that requires another.
func (h Host) checkRequiredEngine() error {
	text, err := ReadFile(h.Dir, GoMod)
	if err != nil {
		return err
	}
	switch required, ours := RequiredKgen(merge.Plain(text)), ThisBuild().Module; {
	case required == "" || required == ours:
		return nil
	case semver.Compare(required, ours) > 0:
		return fmt.Errorf("the module requires kgen %s, and this is %s: use the module's own, as in go tool kgen new", required, ours)
	}
	return h.otherEngineError()
}

func (h Host) otherEngineError() error {
	return fmt.Errorf("the module's engine is from another build of kgen, and the new package would share it: first run kgen regen %s", filepath.Join(h.Dir, "..."))
}

// planEngine returns the steps that add to the module's copy of the engine what
// a package's files need. It changes no package that the copy has.
func (h Host) planEngine(spec specs.Spec, files Files) ([]Step, error) {
	if _, err := os.Lstat(filepath.Join(h.Dir, filepath.FromSlash(PendingDir))); err == nil {
		return nil, fmt.Errorf("a regen of this module was interrupted: run kgen regen %s to complete it", filepath.Join(h.Dir, "..."))
	}
	if !spec.CopiesEngine() {
		return nil, h.checkRequiredEngine()
	}
	lock, err := ReadEngineLock(h.Dir)
	if err != nil {
		return nil, err
	}
	prefix := spec.EngineImport()
	if !lock.isCurrent(prefix) {
		if len(ReadTree(h.Dir).Projects) == 0 {
			return nil, fmt.Errorf("%s is from another build of kgen, and no project uses it any more: delete it", filepath.Join(h.Dir, filepath.FromSlash(specs.EngineDir)))
		}
		return nil, h.otherEngineError()
	}
	engine, err := RenderEngine(prefix, append(lock.packages(), files.ImportsUnder(prefix)...))
	if err != nil {
		return nil, err
	}
	newLock := Step{*engine.Find(EngineLockPath), Create}
	if old, err := ReadFile(h.Dir, EngineLockPath); err == nil && Hash(old) == Hash(newLock.Content) {
		newLock.Action = Keep
	} else if err == nil {
		newLock.Action = Extend
	}
	plan, err := planFolder(h.Dir, slices.DeleteFunc(engine, func(f File) bool { return f.Path == EngineLockPath }))
	if obstacle, ok := errors.AsType[*ObstacleError](err); ok && lock.Files[obstacle.Paths[0]] != "" {
		return nil, fmt.Errorf("%s is part of the module's engine, and was edited: undo that, or run kgen regen --force %s", obstacle.Paths[0], filepath.Join(h.Dir, "..."))
	}
	return append(plan.Steps, newLock), err
}
