package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/regen"
	"github.com/kgen/kgen/internal/fleet"
	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/specs"
)

// Fleet is the report of kgen report.
type Fleet struct {
	header
	Projects   []Member             `json:"projects"`
	Summary    map[regen.Status]int `json:"summary"`
	Topics     []fleet.Topic        `json:"topics"`
	Mismatches []fleet.Finding      `json:"mismatches"`
	Warnings   []fleet.Finding      `json:"warnings"`
	Diagrams   []string             `json:"diagrams"`
}

// Member is one project of a fleet.
type Member struct {
	Dir    string       `json:"dir"`
	Status regen.Status `json:"status"`
	Drift  []string     `json:"drift"` // what regen --check found, in brief
	Error  *Cause       `json:"error,omitempty"`
	*Generated
}

// Generated says what a project's code was generated from.
type Generated struct {
	Name      string          `json:"name"`
	Role      specs.Role      `json:"role"`
	Profile   string          `json:"profile"`
	Semantics specs.Semantics `json:"semantics"`
	Dedupe    specs.Store     `json:"dedupe"`
	Outbox    specs.Store     `json:"outbox"`
	Group     string          `json:"group,omitempty"`
	Reads     []string        `json:"reads"`
	Writes    []string        `json:"writes"`
	Guarantee specs.Guarantee `json:"guarantee"`

	Kgen           string          `json:"kgen"`
	Build          generator.Build `json:"build,omitzero"`
	Engine         specs.Engine    `json:"engine"`
	EngineVersion  string          `json:"engine_version,omitempty"`
	Profiles       string          `json:"profiles,omitempty"`
	ProfilesCommit string          `json:"profiles_commit,omitempty"`
}

// NewFleet returns the report of a survey.
func NewFleet(f fleet.Fleet) Fleet {
	r := Fleet{header{jsonVersion}, nil, map[regen.Status]int{}, f.Topics, f.Mismatches, f.Warnings, f.Diagrams()}
	for _, status := range statuses {
		r.Summary[status] = 0
	}
	delete(r.Summary, regen.Updated)
	for i := range f.Projects {
		p := &f.Projects[i]
		m := Member{Dir: p.Dir, Status: p.Check.Status, Drift: driftOf(p.Check), Generated: generated(p)}
		if err := cmp.Or(p.Check.Err, p.Err); err != nil {
			m.Status, m.Error = regen.Failed, new(Failed(err).Error)
		}
		r.Summary[m.Status]++
		r.Projects = append(r.Projects, m)
	}
	return r
}

func generated(p *fleet.Project) *Generated {
	if p.Lock == nil {
		return nil
	}
	s := &p.Spec
	g := &Generated{
		Name: s.Name, Role: s.Role, Profile: s.Profile, Semantics: s.Semantics, Dedupe: s.Dedupe, Outbox: s.Outbox,
		Group: s.Group, Reads: []string{}, Writes: append([]string{}, s.Outputs...), Guarantee: p.Lock.Guarantee,
		Kgen: p.Lock.Kgen, Build: p.Lock.Build, Engine: p.Lock.Engine(), EngineVersion: p.EngineVersion,
		Profiles: p.Lock.Profiles, ProfilesCommit: p.ProfilesCommit,
	}
	if s.Consumes() {
		g.Reads = s.InputTopics()
	}
	if s.Produces() {
		g.Writes = s.InputTopics()
	}
	return g
}

func driftOf(check regen.Result) []string {
	drift := []string{}
	for _, c := range slices.Concat(check.Answers, check.Settings) {
		drift = append(drift, fmt.Sprintf("%s: %s -> %s", c.Key, cmp.Or(c.From, "(none)"), cmp.Or(c.To, "(none)")))
	}
	if check.Guarantee.Changed {
		drift = append(drift, "The guarantee would change.")
	}
	if len(check.Steps) > 0 {
		drift = append(drift, counted(len(check.Steps), "file", "files")+" would change.")
	}
	for _, problem := range check.Problems {
		drift = append(drift, describeProblem(problem))
	}
	return drift
}

func counted(n int, one, several string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", several)
}

// Text implements Report.
func (r Fleet) Text() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROJECT\tGUARANTEE\tPROFILE\tKGEN\tBUILD\tENGINE\tPROFILES\tSTATUS")
	for _, m := range r.Projects {
		cells := m.cells()
		for i, text := range cells {
			cells[i] = printable(cmp.Or(text, "-"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // a Builder takes every write
	r.describeProjects(&out)
	describeFindings(&out, "Mismatches", r.Mismatches)
	describeFindings(&out, "Warnings, which depend on your code or on how you deploy it", r.Warnings)

	fmt.Fprintf(&out, "\n%s: %s. %s: %s, %s.\n", counted(len(r.Projects), "project", "projects"), describeSummary(r.Summary),
		counted(len(r.Topics), "topic", "topics"), counted(len(r.Mismatches), "mismatch", "mismatches"), counted(len(r.Warnings), "warning", "warnings"))
	if unread := r.unread(); len(unread) > 0 {
		out.WriteString(prose.Wrap("", "The topics of "+prose.Few(unread)+" are unknown, so there may be other mismatches."))
	}
	return out.String()
}

func (m Member) cells() []string {
	if m.Generated == nil {
		return []string{m.Dir, "", "", "", "", "", "", string(m.Status)}
	}
	guarantee, engine := string(m.Semantics), string(m.Engine)
	if m.Dedupe != specs.NoStore {
		guarantee += " (" + string(m.Dedupe) + ")"
	}
	if m.Engine == specs.EngineModule {
		engine = strings.TrimSpace(engine + " " + m.EngineVersion)
	}
	return []string{m.Dir, guarantee, m.Profile, m.Kgen, m.Build.ID(), engine, m.Profiles, string(m.Status)}
}

// printable quotes text that would break a line or a column.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func (r Fleet) unread() (dirs []string) {
	for _, m := range r.Projects {
		if m.Generated == nil {
			dirs = append(dirs, m.Dir)
		}
	}
	return dirs
}

// describeProjects says why projects are not current. Those with the same reasons share
// an entry, since one change to a profile can outdate hundreds.
func (r Fleet) describeProjects(out *strings.Builder) {
	const mostReasons = 8
	var entries []string
	dirs := map[string][]string{}
	for _, m := range r.Projects {
		reasons := m.Drift
		if m.Error != nil {
			reasons = []string{m.Error.Message}
		} else if len(reasons) > mostReasons {
			reasons = append(slices.Clip(reasons[:mostReasons-1]), fmt.Sprint("And ", len(reasons)-mostReasons+1, " more, which kgen regen --check shows."))
		}
		if len(reasons) == 0 {
			continue
		}
		entry := prose.Bullets("    - ", reasons)
		if dirs[entry] == nil {
			entries = append(entries, entry)
		}
		dirs[entry] = append(dirs[entry], m.Dir)
	}
	if len(entries) > 0 {
		out.WriteString("\nNot current\n")
	}
	for _, entry := range entries {
		out.WriteString(listDirs("  ", dirs[entry]) + entry)
	}
}

func describeFindings(out *strings.Builder, title string, findings []fleet.Finding) {
	if len(findings) > 0 {
		out.WriteString("\n" + title + "\n")
	}
	for i, f := range findings {
		if i > 0 {
			out.WriteString("\n")
		}
		if fmt.Fprintf(out, "  [%s]", f.Kind); f.Topic != "" {
			out.WriteString(" topic " + f.Topic)
		}
		if out.WriteString("\n"); len(f.Writers) > 0 {
			out.WriteString(listDirs("    Writers:  ", f.Writers) + listDirs("    Readers:  ", f.Readers))
		} else {
			out.WriteString(listDirs("    Projects: ", f.Projects))
		}
		out.WriteString(prose.Wrap("    Cause:    ", f.Cause) + prose.Wrap("    Cure:     ", f.Cure))
	}
}

func listDirs(prefix string, dirs []string) string {
	words := make([]string, len(dirs))
	for i, dir := range dirs {
		if words[i] = printable(dir); i < len(dirs)-1 {
			words[i] += ","
		}
	}
	return prose.Fill(prefix, strings.Repeat(" ", len(prefix)), "", words)
}

// Picture is a Fleet whose text is its diagrams, in Markdown.
type Picture struct{ Fleet }

// Text implements Report.
func (p Picture) Text() string {
	var blocks []string
	for _, diagram := range p.Diagrams {
		blocks = append(blocks, "```mermaid\n"+diagram+"```\n")
	}
	return strings.Join(blocks, "\n")
}
