package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/generator/regen"
	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/templates"
)

// Regen is the report of kgen regen, for one project or many.
type Regen struct {
	header
	DryRun   bool                 `json:"dry_run"`
	Projects []Regenerated        `json:"projects"`
	Summary  map[regen.Status]int `json:"summary"`
}

// Regenerated is one project's part of the report.
type Regenerated struct {
	Dir     string       `json:"dir"`
	Status  regen.Status `json:"status"`
	Profile string       `json:"profile,omitempty"`
	*regen.Changes
	Files    []ChangedFile   `json:"files"`
	Problems []regen.Problem `json:"problems"`
	Notes    []string        `json:"notes"`
	Error    *Cause          `json:"error,omitempty"`
}

// ChangedFile is what kgen regen did, or would do, to one file.
type ChangedFile struct {
	Path   string          `json:"path"`
	Owner  templates.Owner `json:"owner"`
	Action regen.Action    `json:"action"`
	Diff   string          `json:"diff,omitempty"`

	record bool
}

var statuses = []regen.Status{regen.Current, regen.Outdated, regen.Updated, regen.Attention, regen.Stopped, regen.Failed}

// NewRegen returns the report of results, with each file's diff if that is wanted.
func NewRegen(results []regen.Result, dryRun, diffs bool) Regen {
	r := Regen{header: header{jsonVersion}, DryRun: dryRun, Summary: map[regen.Status]int{}}
	for _, status := range statuses {
		r.Summary[status] = 0
	}
	for _, result := range results {
		r.Summary[result.Status]++
		p := Regenerated{
			Dir: result.Dir, Status: result.Status, Profile: result.Spec.Profile, Files: []ChangedFile{},
			Problems: append([]regen.Problem{}, result.Problems...), Notes: append([]string{}, result.Notes...),
		}
		if result.Err != nil {
			p.Error = new(Failed(result.Err).Error)
		} else if p.Profile != "" {
			p.Changes = &result.Changes
		}
		for _, step := range result.Steps {
			f := ChangedFile{Path: step.Path, Owner: step.Owner, Action: step.Action, record: step.IsRecord()}
			if diffs && !f.record {
				f.Diff = diffOf(result.Dir, step)
			}
			p.Files = append(p.Files, f)
		}
		r.Projects = append(r.Projects, p)
	}
	return r
}

func diffOf(dir string, step regen.Step) string {
	path := strings.TrimPrefix(filepath.ToSlash(filepath.Join(dir, step.Path)), "/")
	from, to := "a/"+path, "b/"+path
	if step.Before == nil {
		from = "/dev/null"
	} else if step.After == nil {
		to = "/dev/null"
	}
	return udiff.Unified(from, to, string(merge.LF(step.Before)), string(merge.LF(step.After)))
}

// Text implements Report.
func (r Regen) Text() string {
	var out strings.Builder
	if len(r.Projects) == 1 {
		r.Projects[0].describe(&out, r.DryRun)
		return out.String()
	}
	for _, p := range r.Projects {
		if p.Status != regen.Current || len(p.Notes) > 0 {
			p.describe(&out, r.DryRun)
			out.WriteString("\n")
		}
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROJECT\tPROFILE\tSETTINGS\tGUARANTEE\tFILES\tSTATUS")
	for _, p := range r.Projects {
		settings, guarantee, files := "-", "-", "-"
		if p.Changes != nil {
			settings, guarantee, files = fmt.Sprint(len(p.Settings)), "same", fmt.Sprint(len(p.visibleFiles()))
			if p.Guarantee.Changed {
				guarantee = "CHANGED"
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", p.Dir, cmp.Or(p.Profile, "-"), settings, guarantee, files, p.Status)
	}
	_ = table.Flush() // a Builder takes every write
	return out.String() + fmt.Sprintf("\n%d projects: %s.\n", len(r.Projects), describeSummary(r.Summary))
}

// describeSummary counts the projects of each status that occurs.
func describeSummary(summary map[regen.Status]int) string {
	var counts []string
	for _, status := range statuses {
		if n := summary[status]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", status))
		}
	}
	return strings.Join(counts, ", ")
}

func describeProblem(problem regen.Problem) string {
	return strings.TrimPrefix(problem.Path+": "+problem.Message, ": ")
}

var headlines = map[regen.Status]string{
	regen.Current:   "is up to date.",
	regen.Outdated:  "is out of date. Nothing was written; kgen regen would do this:",
	regen.Updated:   "was updated.",
	regen.Attention: "has kgen's changes, but is not ready.",
	regen.Stopped:   "needs a decision first. This run changed nothing.",
	regen.Failed:    "could not be regenerated:",
}

var cures = []struct {
	kind regen.ProblemKind
	text string
}{
	{regen.Edited, "Undo the edits, or move them to files of your own. Or add --force, which replaces these files and keeps yours in .kgen/kept."},
	{regen.Migration, "When you have allowed for that, add --accept-migration."},
	{regen.Misfit, "kgen never changes your code. To see the starter for these answers, run kgen new NEWDIR --answers kgen.yaml."},
}

func (p Regenerated) describe(out *strings.Builder, dryRun bool) {
	name := p.Dir
	if name == "." {
		name = "The project"
	}
	fmt.Fprintln(out, name, headlines[p.Status])
	if p.Error != nil {
		fmt.Fprintf(out, "  %s\n", strings.ReplaceAll(p.Error.Message, "\n", "\n  "))
	}
	if p.Changes != nil && len(p.Files) > 0 {
		p.describeChanges(out)
		if p.Status != regen.Stopped || dryRun {
			p.describeFiles(out)
		}
	}
	if len(p.Notes) > 0 {
		out.WriteString("\nNotes\n" + prose.Bullets("  - ", p.Notes))
	}
	if len(p.Problems) > 0 {
		out.WriteString("\nFor you to settle\n")
	}
	for _, problem := range p.Problems {
		out.WriteString(prose.Wrap("  - ", describeProblem(problem)))
	}
	for _, cure := range cures {
		if p.has(cure.kind) {
			out.WriteString(prose.Wrap("  ", cure.text))
		}
	}
	for _, f := range p.Files {
		if f.Diff != "" {
			out.WriteString("\n" + f.Diff)
		}
	}
}

func (p Regenerated) has(kind regen.ProblemKind) bool {
	return slices.ContainsFunc(p.Problems, func(problem regen.Problem) bool { return problem.Kind == kind })
}

func (p Regenerated) describeChanges(out *strings.Builder) {
	list := func(title string, changes []regen.Change) {
		if len(changes) > 0 {
			fmt.Fprintf(out, "\n%s\n", title)
		}
		for _, c := range changes {
			fmt.Fprintf(out, "  %s: %s -> %s", c.Key, cmp.Or(c.From, "(none)"), cmp.Or(c.To, "(none)"))
			if c.Source == "" {
				out.WriteString("\n")
			} else {
				fmt.Fprintf(out, " (%s)\n%s", c.Source, prose.Wrap("    ", c.Reason))
			}
		}
	}
	list("Answers", p.Answers)
	list("Settings", p.Settings)
	if g := p.Guarantee; g.Changed {
		out.WriteString("\nThe guarantee changes\n" +
			prose.Bullets("  - promise: ", g.Removed.Promises) + prose.Bullets("  + promise: ", g.Added.Promises) +
			prose.Bullets("  - limit:   ", g.Removed.Limits) + prose.Bullets("  + limit:   ", g.Added.Limits))
	} else {
		out.WriteString("\nThe guarantee is the same.\n")
	}
	if len(p.Migrations) > 0 && !p.has(regen.Migration) {
		out.WriteString("\nBefore you deploy\n" + prose.Bullets("  - ", p.Migrations))
	}
}

// visibleFiles leaves out kgen's records, unless nothing else changes.
func (p Regenerated) visibleFiles() []ChangedFile {
	if files := slices.DeleteFunc(slices.Clone(p.Files), func(f ChangedFile) bool { return f.record }); len(files) > 0 {
		return files
	}
	return p.Files
}

func (p Regenerated) describeFiles(out *strings.Builder) {
	out.WriteString("\nFiles\n")
	for _, f := range p.visibleFiles() {
		fmt.Fprintf(out, "  %-8s  %s\n", f.Action, f.Path)
	}
}
