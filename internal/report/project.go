package report

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/gowork"
	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// Project is the report of kgen new.
type Project struct {
	Explanation
	Dir     string   `json:"dir"`
	DryRun  bool     `json:"dry_run"`
	Files   []File   `json:"files"`
	Command string   `json:"command"` // makes the same project without questions
	Next    []string `json:"next"`
	Edit    string   `json:"edit,omitempty"`
	Wiring  string   `json:"wiring,omitempty"` // for a package, the Go that calls it

	// Notes say what is left to do about the schemas.
	Notes []string `json:"notes,omitempty"`

	// Asked is whether the wizard ran. The text then gives Command.
	Asked bool `json:"-"`

	typed      questions.Answers
	otherFlags []string
	teamDir    string
	engineDir  string // from Dir
}

// File is what kgen new did, or would do, to one file.
type File struct {
	Path   string           `json:"path"`
	Owner  templates.Owner  `json:"owner"`
	Action generator.Action `json:"action"`
}

// NewProject returns the report of a plan for spec. Typed are the answers as they were
// given, before the schemas were read, and otherFlags are those that gave the rest.
func NewProject(spec specs.Spec, typed questions.Answers, teamDir string, plan generator.Plan, dryRun bool, otherFlags ...string) Project {
	p := Project{Explanation: Explain(spec), Dir: plan.Dir, DryRun: dryRun, Edit: templates.FirstHandlerFile(spec), typed: typed, otherFlags: otherFlags, teamDir: teamDir, engineDir: plan.Host.Up + specs.EngineDir}
	for _, step := range plan.Steps {
		p.Files = append(p.Files, File{step.Path, step.Owner, step.Action})
	}
	p.Command, p.Notes = strings.Join(p.commandWords(), " "), schemaNotes(spec)
	if spec.IsPackage() {
		p.describePackage(plan)
		return p
	}
	if filepath.Clean(p.Dir) != "." {
		p.Next = append(p.Next, "cd "+shellDir(p.Dir))
	}
	if gowork.LeavesOut(plan.Dir) {
		p.Next = append(p.Next, "go work use .")
	}
	// kgen cannot know the sums of its own module, or of that with a team's types.
	if !spec.CopiesEngine() || slices.ContainsFunc(spec.Topics(), func(topic string) bool { return spec.Format(topic).SchemaPackage != "" }) {
		p.Next = append(p.Next, "go mod tidy")
	}
	p.Next = append(p.Next, templates.Data{Spec: spec}.Make("demo"), templates.Data{Spec: spec}.Make("test"))
	if !spec.Consumes() {
		p.Edit = "internal/app/app.go"
	}
	return p
}

func schemaNotes(spec specs.Spec) (notes []string) {
	if spec.Schemas == nil {
		return nil
	}
	var starters, outside []string
	for _, name := range slices.Sorted(maps.Keys(spec.Schemas.Files)) {
		if !spec.ModuleHolds(name) {
			outside = append(outside, name)
		} else if bytes.Equal(spec.Schemas.Files[name], schemas.Starter(name, spec.Versioned())) {
			starters = append(starters, name)
		}
	}
	if len(starters) > 0 {
		notes = append(notes, "Put your own fields in "+spelling.List(starters, "and")+", and run kgen regen.")
	}
	if len(outside) > 0 {
		notes = append(notes, fmt.Sprintf("kgen regen follows %s, outside the project. A checkout that lacks a file there uses the copy in %s.", outside[0]+others(len(outside)-1), generator.SchemasPath))
	}
	if unbuilt := templates.Unbuilt(spec); len(unbuilt) > 0 {
		notes = append(notes, "The outputs have another type than the inputs, so the service sends none until you build them: see "+spelling.List(unbuilt, "and")+".")
	}
	return notes
}

func others(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

func (p *Project) describePackage(plan generator.Plan) {
	for _, step := range plan.EngineSteps {
		p.Files = append(p.Files, File{plan.Host.Up + step.Path, step.Owner, step.Action})
	}
	for _, e := range plan.HostEdits {
		p.Files = append(p.Files, File{plan.Host.Up + e.Name, templates.Shared, generator.Extend})
	}
	p.Edit, p.Next, p.Wiring = "", []string{"go mod tidy", "kgen verify " + shellDir(p.Dir)}, plan.Wiring
	if gowork.Locate(plan.Host.Dir) != "" && len(plan.HostEdits) > 0 {
		p.Next = slices.Insert(p.Next, 0, "go work use") // go.work must not name an older Go than go.mod
	}
}

func (p Project) commandWords() []string {
	words := []string{"kgen new"}
	if p.Dir != p.spec.Name || p.spec.IsPackage() {
		words = append(words, shellDir(p.Dir))
	}
	if p.teamDir != "" {
		words = append(words, "--profiles "+shellDir(p.teamDir))
	}
	words = append(words, p.otherFlags...)
	given := p.typed
	if p.spec.IsPackage() {
		given = given.With(questions.Answers{specs.KeyModule: ""})
	}
	return append(words, specs.Form().Flags(given, p.spec.Outputs...)...)
}

// shellDir returns dir as one word of a shell that no command takes for a flag.
func shellDir(dir string) string {
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return shellquote.Join(dir)
}

// Text implements Report.
func (p Project) Text() string {
	var out strings.Builder
	if p.DryRun {
		fmt.Fprintf(&out, "Dry run: nothing was written. Profile %s would do this in %s:\n\n", p.Profile, p.Dir)
		for _, f := range p.Files {
			fmt.Fprintf(&out, "  %-6s  %-6s  %s\n", f.Action, f.Owner, f.Path)
		}
	} else {
		p.describeWritten(&out)
	}
	for _, note := range p.Notes {
		out.WriteString(prose.Wrap("", note))
	}
	if p.Asked {
		out.WriteString("\nThe same without questions:\n" + prose.Fill("  ", "    ", ` \`, p.commandWords()))
	}
	return out.String()
}

func (p Project) describeWritten(out *strings.Builder) {
	written, engine := 0, 0
	var extended strings.Builder
	for _, f := range p.Files {
		switch {
		case f.Action == generator.Keep:
			continue
		case strings.HasPrefix(f.Path, p.engineDir+"/"):
			engine++
			continue
		}
		if written++; f.Action == generator.Extend {
			fmt.Fprintf(&extended, "Added to %s, and kept what it held.\n", filepath.Join(p.Dir, f.Path))
		}
	}
	if written == 0 {
		fmt.Fprintf(out, "%s already holds this project (profile %s).\n", p.Dir, p.Profile)
	} else {
		fmt.Fprintf(out, "Wrote %d files to %s (profile %s).\n%s", written, p.Dir, p.Profile, &extended)
	}
	if engine > 0 {
		fmt.Fprintf(out, "Wrote %d files to %s, the engine that the module's kgen code shares.\n", engine, filepath.Join(p.Dir, p.engineDir))
	}
	if p.spec.IsPackage() {
		fmt.Fprintf(out, "\nWire it in:\n\n%s\nThen:\n  %s\n\n", p.Wiring, strings.Join(p.Next, "\n  "))
		out.WriteString("Its README.md has the rest of the API. GUARANTEES.md says what is guaranteed.\n")
		return
	}
	fmt.Fprintf(out, "\nNext:\n  %s\n\n", strings.Join(p.Next, "\n  "))
	fmt.Fprintf(out, "Your code goes in %s. GUARANTEES.md says what is guaranteed.\n", p.Edit)
}
