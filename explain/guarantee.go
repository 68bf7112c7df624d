// Package explain puts a spec into words: what the service guarantees, and what
// a change of answers would leave behind.
package explain

import (
	"fmt"
	"strings"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/specs"
)

// Guarantee returns the guarantee with each setting's reason, as Markdown that
// reads well in a terminal too.
func Guarantee(s specs.Spec) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# What %s guarantees\n\n", s.Name)
	out.WriteString(prose.Wrap("", fmt.Sprintf("Profile `%s`. %s", s.Profile, s.Summary)))
	out.WriteString("\n" + prose.Wrap("", describeRole(s)))

	section := func(title string, items []string) {
		fmt.Fprintf(&out, "\n## %s\n\n%s", title, prose.Bullets("- ", items))
	}
	if s.SeveralTopics() || s.Routed() || s.HasSchemas() || s.HasEnvelopes() || len(s.StatedRetentions()) > 0 {
		section("Topics", describeTopics(s))
	}
	section("Promises", s.Guarantee.Promises)
	section("Limits", s.Guarantee.Limits)
	settings := make([]string, len(s.Applied))
	for i, setting := range s.Applied {
		settings[i] = fmt.Sprintf("`%s=%s`: %s", setting.Key, setting.Value, setting.Reason)
	}
	section("Settings", settings)
	section("Where this departs from well-known advice", s.Advice)
	return out.String()
}

func describeRole(s specs.Spec) string {
	topics := theTopics(s.InputTopics())
	switch {
	case !s.Consumes():
		return fmt.Sprintf("The service sends to %s.", topics)
	case len(s.Outputs) > 0:
		return fmt.Sprintf("The service reads %s as the group `%s`, and writes to %s.", topics, s.Group, codeList(s.Outputs))
	case !s.Produces():
		return fmt.Sprintf("The service reads %s as the group `%s`.", topics, s.Group)
	case len(s.Inputs) > 1:
		return fmt.Sprintf("The service sends to %s, and reads them as the group `%s`.", topics, s.Group)
	default:
		return fmt.Sprintf("The service sends to %s, and reads it as the group `%s`.", topics, s.Group)
	}
}
