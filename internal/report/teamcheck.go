package report

import (
	"fmt"
	"strings"

	"github.com/kgen/kgen/internal/teamcheck"
)

// TeamCheck is the report of kgen profiles check.
type TeamCheck struct {
	header
	teamcheck.Result
	Updated bool `json:"updated"`
}

// NewTeamCheck returns the report of a check, which may have updated the goldens.
func NewTeamCheck(result teamcheck.Result, updated bool) TeamCheck {
	return TeamCheck{header{jsonVersion}, result, updated}
}

// Text implements Report.
func (c TeamCheck) Text() string {
	var out strings.Builder
	for _, p := range c.Profiles {
		switch {
		case p.RuledOut != "":
			fmt.Fprintf(&out, "ruled out  %s: %s\n", p.Name, p.RuledOut)
		case p.Limited != "":
			fmt.Fprintf(&out, "limited    %s: %s\n", p.Name, p.Limited)
		case p.Team:
			fmt.Fprintf(&out, "ok         %s\n", p.Name)
		default:
			fmt.Fprintf(&out, "ok         %s (built in)\n", p.Name)
		}
	}
	switch {
	case !c.HasGoldens:
		out.WriteString("\nThe folder keeps no goldens; --update starts them.\n")
	case len(c.Goldens) == 0:
		out.WriteString("\nThe goldens match.\n")
	case c.Updated:
		fmt.Fprintf(&out, "\nGoldens updated: %d.\n", len(c.Goldens))
	default:
		for _, d := range c.Goldens {
			out.WriteString("\n" + d.Diff)
		}
		fmt.Fprintf(&out, "\nGoldens that differ: %d. If that is meant, run this with --update.\n", len(c.Goldens))
	}
	return out.String()
}
