package profiles

import (
	"strings"
	"testing"
)

func TestTeamFileRefusesTwoValuesForOneKey(t *testing.T) {
	const accepted = ""
	profile := func(text string) []string {
		return []string{"a.yaml", "name: a\nsummary: s\nextends: at-least-once\n" + text}
	}
	policy := func(text string) []string { return []string{"policy.yaml", text} }
	settings := func(first, second string) string {
		return "settings: [{key: consumer.workers, reason: r, " + first + "}, {key: Consumer.Workers, reason: r, " + second + "}]"
	}
	for _, c := range []struct {
		files []string
		want  string
	}{
		{profile("Summary: t"), `"summary" already defined`},
		{profile("answers: {role: both, Role: consumer}"), "role is given twice"},
		{profile(settings("value: 2", "value: 3")), "two values"},
		{profile(settings("value: 2, when: {role: [both, consumer]}", "value: 3, when: {role: [consumer, both]}")), "two values"},
		{profile(settings("value: 2", "value: 2")), accepted},
		{profile(settings("value: 2", "value: 3, when: {role: both}")), accepted},
		{policy(settings("max: 2, Max: 3", "min: 1")), `"max" already defined`},
		{policy(settings("default: 2", "default: 3")), "two defaults"},
		{policy(settings("default: 2", "max: 3")), accepted},
		{policy(settings("default: 2", "default: 3, when: {role: both}")), accepted},
	} {
		if _, err := teamOf(c.files...); (err == nil) != (c.want == accepted) || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.files[1], err, c.want)
		}
	}
}
