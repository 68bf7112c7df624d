package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// ProfileList is the report of kgen profiles.
type ProfileList struct {
	header
	Profiles []profiles.Profile `json:"profiles"`
}

// ListProfiles returns the report of the profiles in catalog.
func ListProfiles(catalog *profiles.Catalog) ProfileList {
	return ProfileList{header{jsonVersion}, catalog.Profiles()}
}

// Text implements Report.
func (l ProfileList) Text() string {
	width := 0
	for _, p := range l.Profiles {
		width = max(width, len(p.Name))
	}
	var out strings.Builder
	for _, p := range l.Profiles {
		fmt.Fprintf(&out, "%-*s  %s\n", width, p.Name, p.Summary)
	}
	return out.String() + "\nFor a profile's guarantee and settings: kgen profiles show NAME\n"
}

// ProfileDetail is the report of kgen profiles show.
type ProfileDetail struct {
	header
	Profile profiles.Profile `json:"profile"`
	Example Explanation      `json:"example"`
}

// ShowProfile returns the named profile, with the explanation of a service
// that uses it.
func ShowProfile(catalog *profiles.Catalog, name string) (ProfileDetail, error) {
	profile, err := catalog.Profile(name)
	if err != nil {
		return ProfileDetail{}, err
	}
	spec, err := catalog.Preview(profile.Example())
	if err != nil {
		return ProfileDetail{}, err
	}
	return ProfileDetail{header{jsonVersion}, profile, Explain(spec)}, nil
}

// Text implements Report.
func (d ProfileDetail) Text() string {
	p := d.Profile
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s\n\n", p.Name, p.Summary)
	if p.Extends != "" {
		fmt.Fprintf(&out, "  extends %s\n", p.Extends)
	}
	for _, q := range specs.Form().Questions() {
		words := []string{"--" + q.Key}
		if values := p.Answers[q.Key]; len(values) > 0 {
			words = append(words, spelling.List(values, "or"))
		}
		if slices.Contains(p.Requires, q.Key) {
			words = append(words, "(required)")
		}
		if len(words) > 1 {
			fmt.Fprintf(&out, "  %s\n", strings.Join(words, " "))
		}
	}
	for _, v := range d.Example.spec.TeamVars {
		line := "  " + questions.FlagWith(v.AnswerKey(), cmp.Or(strings.Join(v.Allowed, "|"), "VALUE"))
		if v.Default == nil {
			line += " (required)"
		}
		fmt.Fprintf(&out, "%s  %s\n", line, v.Summary)
	}
	out.WriteString("\n" + prose.Wrap("", "For example, with "+strings.Join(specs.Form().Flags(p.Example()), " ")+":"))
	return out.String() + "\n" + d.Example.Text()
}
