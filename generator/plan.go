package generator

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// Action is what writing a project does to one file.
type Action string

// The actions of a plan.
const (
	Create Action = "create"
	Extend Action = "extend" // the file exists; its text stays, and kgen's is added
	Keep   Action = "keep"   // the file already holds what kgen would write
)

// Step is a file with the content that it will have, and how it gets it.
type Step struct {
	File
	Action Action
}

// Plan is what it takes to put a new project in a folder.
type Plan struct {
	Dir   string
	Steps []Step

	// For a package, the changes to the module around it.
	Host        Host
	HostEdits   []HostEdit
	EngineSteps []Step // their paths are from the module's root
	Wiring      string // the lines of Go with which the host calls it

	// forHost plans EngineSteps and HostEdits again, from the module as it is now.
	forHost func() ([]Step, []HostEdit, error)
}

// ObstacleError lists the files that a new project would overwrite.
type ObstacleError struct {
	Dir   string
	Paths []string
}

func (e *ObstacleError) Error() string {
	if slices.Contains(e.Paths, LockPath) {
		return fmt.Sprintf("%s holds another kgen project: change it with kgen regen, or name another folder, as in kgen new DIR", e.Dir)
	}
	return fmt.Sprintf("%s holds files that would be overwritten; move them, or name another folder:\n  %s", e.Dir, strings.Join(e.Paths, "\n  "))
}

// NewPlan compares the files of spec with what dir holds, if it exists, and
// changes nothing. If anything would be lost, the error is an *ObstacleError.
// The plan's lock names this build.
func NewPlan(spec specs.Spec, dir string, files Files) (Plan, error) {
	files, err := files.Stamped(ThisBuild())
	if err != nil {
		return Plan{}, err
	}
	if spec.IsPackage() {
		return planPackage(spec, dir, files)
	}
	return planFolder(dir, files)
}

func planFolder(dir string, files Files) (Plan, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() || errors.Is(err, syscall.ENOTDIR) {
		return Plan{}, fmt.Errorf("%s is a file, or is inside one: choose a folder", dir)
	}
	plan := Plan{Dir: dir}
	var obstacles []string
	for _, f := range files {
		step, obstacle, err := planFile(dir, f)
		switch {
		case err != nil:
			return Plan{}, err
		case obstacle != "":
			obstacles = append(obstacles, obstacle)
		default:
			plan.Steps = append(plan.Steps, step)
		}
	}
	if len(obstacles) > 0 {
		return Plan{}, &ObstacleError{dir, slices.Compact(obstacles)}
	}
	return plan, nil
}

// planFile returns the step for f, or the path of what is in its way.
func planFile(dir string, f File) (step Step, obstacle string, err error) {
	theirs, err := ReadFile(dir, f.Path)
	if odd, ok := errors.AsType[*OddFileError](err); ok {
		return Step{}, odd.Path, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return Step{f, Create}, "", nil
	} else if err != nil {
		return Step{}, "", err
	}
	combined, ok := Combine(f, theirs)
	if !ok {
		return Step{}, f.Path, nil
	}
	if f.Content = combined; bytes.Equal(combined, theirs) && (!f.Executable || !RunBitDiffers(dir, f)) {
		return Step{f, Keep}, "", nil
	}
	return Step{f, Extend}, "", nil
}

// Combine returns the content for a file that exists already, if there is one
// that loses nothing. Combining twice changes nothing more, so a run that was
// interrupted can be repeated.
func Combine(f File, theirs []byte) ([]byte, bool) {
	switch {
	case bytes.Equal(merge.LF(theirs), f.Content):
		return theirs, true
	case bytes.IndexByte(theirs, 0) >= 0 && f.Path != questions.AnswersFileName:
		return nil, false // UTF-16 or binary, which appended text would corrupt
	}
	if _, _, found := merge.CutHeader(f.Path, merge.LF(theirs), func(body []byte) bool { return bytes.Equal(body, f.Content) }); found {
		return theirs, true
	}
	switch f.Path {
	case "README.md":
		if bytes.Contains(merge.LF(theirs), f.Content) {
			return theirs, true
		}
		return paragraphs(theirs, merge.EndsLike(theirs, f.Content)), true
	case ".gitignore", ".gitattributes":
		// In these files the last rule wins, so theirs go last, behind any BOM.
		rules, _ := bytes.CutPrefix(theirs, []byte(merge.BOM))
		ours := merge.EndsLike(theirs, missingLines(rules, f.Content))
		return slices.Concat(theirs[:len(theirs)-len(rules)], paragraphs(ours, rules)), true
	case questions.AnswersFileName:
		return combineAnswers(theirs, f.Content)
	}
	return nil, false
}

// paragraphs joins two texts with a blank line.
func paragraphs(first, second []byte) []byte {
	if len(first) == 0 || len(second) == 0 {
		return slices.Concat(first, second)
	}
	gap := "\n"
	if !bytes.HasSuffix(first, []byte("\n")) {
		gap = "\n\n"
	}
	return slices.Concat(first, merge.EndsLike(first, []byte(gap)), second)
}

func missingLines(theirs, ours []byte) []byte {
	have := map[string]bool{"": true}
	for line := range bytes.Lines(theirs) {
		have[string(bytes.TrimSpace(line))] = true
	}
	var missing []byte
	for line := range bytes.Lines(ours) {
		if !have[string(bytes.TrimSpace(line))] {
			missing = append(missing, line...)
		}
	}
	return missing
}

// combineAnswers completes a kgen.yaml that the team wrote before the project,
// keeping its comments, provided that none of its answers changes.
func combineAnswers(theirs, ours []byte) ([]byte, bool) {
	existing, err := specs.Form().ReadAnswers(bytes.NewReader(theirs))
	if err != nil {
		return nil, false
	}
	wanted, err := specs.Form().ReadAnswers(bytes.NewReader(ours))
	if err != nil {
		return nil, false
	}
	for key, value := range existing.Answers {
		if wanted.Answers[wanted.Answers.Spelling(key)] != value {
			return nil, false
		}
	}
	if len(existing.Answers) == len(wanted.Answers) && existing.Profiles == wanted.Profiles {
		return theirs, true
	}
	existing.Profiles = wanted.Profiles
	combined, err := specs.Form().EncodeAnswers(existing, wanted.Answers)
	return combined, err == nil
}
