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
	switch s.Role {
	case specs.RoleProducer:
		return fmt.Sprintf("The service sends to the topic `%s`.", s.Topic)
	case specs.RoleConsumer:
		return fmt.Sprintf("The service reads the topic `%s` as the group `%s`.", s.Topic, s.Group)
	case specs.RoleProcessor:
		return fmt.Sprintf("The service reads the topic `%s` as the group `%s`, and writes to `%s`.", s.Topic, s.Group, s.OutputTopic)
	default:
		return fmt.Sprintf("The service sends to the topic `%s`, and reads it as the group `%s`.", s.Topic, s.Group)
	}
}
