package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/internal/verify"
	"github.com/kgen/kgen/internal/verify/events"
)

// EventsVerification is the report of kgen verify --events.
type EventsVerification struct {
	header
	*events.Result
	// Repeat is the command that places the same faults.
	Repeat string `json:"repeat"`
}

// VerifiedEvents returns the report of the runs on a team's events.
func VerifiedEvents(result *events.Result, repeat string) EventsVerification {
	return EventsVerification{header{jsonVersion}, result, repeat}
}

// Text implements Report. It tells the story of only the first finding.
func (v EventsVerification) Text() string {
	var out strings.Builder
	out.WriteString(prose.Wrap("", fmt.Sprintf("%s (%s) with its own handler, seed %d, %.0fs", v.Service, v.Profile, v.Seed, v.Seconds)))
	fmt.Fprintf(&out, "Events: %d, of which %d handled and %d dead-lettered.\n", v.Totals.Events, v.Totals.Handled, v.Totals.Letters)

	var missed, compared, ignored []string
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nFAULT\tTIMES\tRESULT\n")
	for _, f := range v.Faults {
		fmt.Fprintf(table, "%s\t%d\t%s\n", f.Name, f.Fired, v.outcome(f))
		if f.Missed != "" {
			missed = append(missed, f.Name+": "+f.Missed)
		}
	}
	_ = table.Flush() // to a Builder
	for _, c := range v.Compared {
		compared = append(compared, fmt.Sprintf("%s (%d)", c.Name, c.Items))
	}
	for _, i := range v.Ignored {
		ignored = append(ignored, fmt.Sprintf("%s (%s)", i.Name, i.Reason))
	}
	paragraph(&out, "Compared: ", compared)
	paragraph(&out, "Ignored: ", ignored)
	bullets(&out, "Allowed by the guarantee", v.Allowed)
	bullets(&out, "Faults that never fired", missed)
	bullets(&out, "What this run does not show", v.Limits)

	switch v.Verdict {
	case verify.Violated:
		writeFinding(&out, v.Findings[0].Finding)
		out.WriteString("\nThe guarantee was violated.\n")
	case verify.Incomplete:
		out.WriteString("\nIncomplete: nothing was violated, but not every fault fired.\n")
	default:
		fmt.Fprintf(&out, "\nThe guarantee held for these events, through %d kills.\n", v.Totals.Kills)
		return out.String()
	}
	return out.String() + "To repeat the schedule: " + v.Repeat + "\n"
}

func (v EventsVerification) outcome(fault events.FaultResult) string {
	for _, f := range v.Findings {
		switch {
		case f.Fault != fault.Name:
		case f.Line == 0:
			return fmt.Sprintf("VIOLATED (%s, at the end)", f.Kind)
		default:
			return fmt.Sprintf("VIOLATED (%s, line %d)", f.Kind, f.Line)
		}
	}
	if fault.Verdict == verify.Incomplete {
		return "not tested"
	}
	return "held"
}
