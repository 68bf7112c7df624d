package profiles

import (
	"fmt"
	"strings"

	"github.com/kgen/kgen/internal/prose"
)

// Explain returns the guarantee with each setting's reason, as Markdown that
// reads well in a terminal too.
func (s Spec) Explain() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# What %s guarantees\n\n", s.Name)
	out.WriteString(prose.Wrap("", fmt.Sprintf("Profile `%s`. %s", s.Profile, s.Summary)))
	out.WriteString("\n" + prose.Wrap("", s.describeRole()))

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

func (s Spec) describeRole() string {
	switch s.Role {
	case RoleProducer:
		return fmt.Sprintf("The service sends to the topic `%s`.", s.Topic)
	case RoleConsumer:
		return fmt.Sprintf("The service reads the topic `%s` as the group `%s`.", s.Topic, s.Group)
	case RoleProcessor:
		return fmt.Sprintf("The service reads the topic `%s` as the group `%s`, and writes to `%s`.", s.Topic, s.Group, s.OutputTopic)
	default:
		return fmt.Sprintf("The service sends to the topic `%s`, and reads it as the group `%s`.", s.Topic, s.Group)
	}
}
