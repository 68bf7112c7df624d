package audit_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/topics"
)

func TestKeepingLessThanStatedIsUnsafeAndKeepingMoreAWarning(t *testing.T) {
	const day = 24 * time.Hour
	for _, tc := range []struct {
		stated         topics.Retention
		key, value     string // of a topic that otherwise deletes after two days
		want, fix      string
		removesForGood bool
	}{
		{topics.Retention{Time: 2 * day}, "", "", "", "", false},
		{topics.Retention{Cleanup: topics.CleanupDelete}, "retention.ms", "5", "", "", false},
		{topics.Retention{Cleanup: topics.CleanupBoth, Time: 2 * day}, "cleanup.policy", "delete, compact", "", "", false},
		{topics.Retention{Time: 3 * day}, "", "", "unsafe retention in", "retention.ms=259200000", false},
		{topics.Retention{Time: topics.Forever}, "", "", "unsafe retention in", "retention.ms=-1", false},
		{topics.Retention{Time: day}, "", "", "warning retention in", "retention.ms=86400000", true},
		{topics.Retention{Time: 2 * day}, "retention.bytes", "9", "warning retention in", "retention.bytes=-1", false},
		{topics.Retention{Time: 2 * day}, "cleanup.policy", "compact,delete", "unsafe cleanup-policy in", "cleanup.policy=delete", false},
		{topics.Retention{Cleanup: topics.CleanupCompact}, "", "", "unsafe cleanup-policy in", "cleanup.policy=compact", true},
		{topics.Retention{Cleanup: topics.CleanupBoth}, "", "", "warning cleanup-policy in", "cleanup.policy='[compact,delete]'", true},
		{topics.Retention{Cleanup: topics.CleanupBoth}, "cleanup.policy", "compact", "warning cleanup-policy in", "[compact,delete]", true},
	} {
		report := audit.Judge(healthy(set("in", tc.key, tc.value)), audit.Retained{Topic: "in", Retention: tc.stated, Lossless: true})
		if text := report.Text(); problems(report) != tc.want || !strings.Contains(text, tc.fix) || strings.Contains(text, "for good") != tc.removesForGood {
			t.Errorf("%+v:\n%s", tc, text)
		}
	}
}
