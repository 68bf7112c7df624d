package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/internal/verify"
)

// Verification is the report of kgen verify.
type Verification struct {
	header
	*verify.Result
	// Repeat is the command that injects the same faults in the same order.
	Repeat string `json:"repeat"`
}

// Verified returns the report of a run.
func Verified(result *verify.Result, repeat string) Verification {
	return Verification{header{jsonVersion}, result, repeat}
}

// Where names the brokers of the run.
func (v Verification) Where() string {
	if len(v.Brokers) == 0 {
		return "the embedded broker"
	}
	return strings.Join(v.Brokers, ",")
}

// Conclusion is the verdict in a sentence.
func (v Verification) Conclusion() string {
	switch v.Verdict {
	case verify.Violated:
		return "The guarantee was violated."
	case verify.Incomplete:
		return "Incomplete: nothing was violated, but not every fault fired."
	default:
		return fmt.Sprintf("The guarantee held through %d records and %d kills.", v.Totals.Records, v.Totals.Kills)
	}
}

// Text implements Report.
func (v Verification) Text() string {
	var out strings.Builder
	out.WriteString(prose.Wrap("", fmt.Sprintf("%s (%s) on %s, seed %d, %.0fs", v.Service, v.Profile, v.Where(), v.Seed, v.Seconds)))

	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nPROMISE\tFAULTS\tRESULT\n")
	for _, p := range v.Promises {
		fmt.Fprintf(table, "%s\t%s\t%s\n", p.Title(), p.Faults, promiseResult(p))
	}
	_ = table.Flush() // to a Builder

	var fired, missed []string
	for _, f := range v.Faults {
		switch f.Fired {
		case 0:
			missed = append(missed, f.Name+": "+f.Missed)
		case 1:
			fired = append(fired, f.Name)
		default:
			fired = append(fired, fmt.Sprintf("%s (%d)", f.Name, f.Fired))
		}
	}
	paragraph(&out, "Topics: ", v.Workload())
	paragraph(&out, "Faults: ", fired)
	paragraph(&out, "Allowed by the guarantee: ", v.Allowed)
	bullets(&out, "Faults that never fired", missed)
	bullets(&out, "What this run does not show", v.Limits)
	for _, f := range v.Findings {
		writeFinding(&out, f)
	}

	out.WriteString("\n" + v.Conclusion() + "\n")
	if v.Verdict != verify.Held {
		out.WriteString("To repeat the schedule: " + v.Repeat + "\n")
	}
	return out.String()
}

func promiseResult(p verify.PromiseResult) string {
	switch p.Verdict {
	case verify.Violated:
		return fmt.Sprintf("VIOLATED (%d)", p.Violations)
	case verify.Incomplete:
		return "not tested"
	default:
		return "held"
	}
}

func paragraph(out *strings.Builder, title string, items []string) {
	if len(items) > 0 {
		out.WriteString("\n" + prose.Fill(title, "  ", "", strings.Split(strings.Join(items, ";\n")+".", "\n")))
	}
}

func bullets(out *strings.Builder, title string, items []string) {
	if len(items) > 0 {
		out.WriteString("\n" + title + ":\n" + prose.Bullets("  - ", items))
	}
}

func writeFinding(out *strings.Builder, f verify.Finding) {
	title := strings.ToUpper(string(f.Kind))
	if f.Topic != "" {
		title += " in " + f.Topic
	}
	if f.Count > 1 {
		title += fmt.Sprintf(", the first of %d", f.Count)
	}
	out.WriteString("\n" + title + "\n" + prose.Wrap("  ", f.Detail+"."))
	for _, m := range f.Story {
		when := ""
		if m.Seconds != nil {
			when = fmt.Sprintf("%.3fs", *m.Seconds)
		}
		out.WriteString(prose.Wrap(fmt.Sprintf("  %8s  ", when), m.Text))
	}
}
