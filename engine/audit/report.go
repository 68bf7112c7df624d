package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Report is the result of an audit.
type Report struct {
	Verdict  Status    `json:"verdict"`  // the worst of the findings
	Findings []Finding `json:"findings"` // worst first
}

// Add returns the report with more findings, and the verdict that follows.
func (r Report) Add(findings ...Finding) Report {
	r.Findings = append(slices.Clone(r.Findings), findings...)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return slices.Index(worstFirst, a.Status) - slices.Index(worstFirst, b.Status)
	})
	if len(r.Findings) > 0 {
		r.Verdict = r.Findings[0].Status
	}
	return r
}

// With returns the findings that have a status.
func (r Report) With(status Status) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Status != status })
}

// Causes returns the report without the findings that follow from another.
func (r Report) Causes() Report {
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.FollowsFrom != "" })
	return r
}

// Fails reports whether the cluster is unsafe or, if strict, anything but ok.
func (r Report) Fails(strict bool) bool { return r.Verdict == Unsafe || strict && r.Verdict != OK }

var verdicts = map[Status]string{
	OK:      "Every check passed.",
	Warning: "Nothing found breaks the guarantee.",
	Unknown: "Nothing found breaks the guarantee, but not everything could be checked.",
	Unsafe:  "The guarantee does not hold on this cluster.",
}

// Text returns the report for a person.
func (r Report) Text() string {
	var text strings.Builder
	r = r.Causes()
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%-8s %s: %s\n", f.Status, cmp.Or(f.Topic, "cluster"), f.Found)
		if f.Risk != "" {
			fmt.Fprintf(&text, "         Risk: %s\n         Fix:  %s\n", f.Risk, f.Fix)
		}
	}
	var counts []string
	for _, status := range worstFirst {
		if n := len(r.With(status)); n > 0 {
			counts = append(counts, fmt.Sprintf("%s: %d", status, n))
		}
	}
	fmt.Fprintf(&text, "\n%s (%s)\n", verdicts[r.Verdict], strings.Join(counts, ", "))
	return text.String()
}
