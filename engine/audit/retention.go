package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/topics"
)

// forever is a retention without a limit.
const forever = topics.Forever

// retention returns how long a topic keeps a record.
func (c Configs) retention() (time.Duration, error) {
	if deletes, err := c.hasCleanupPolicy("delete"); !deletes {
		return forever, err
	}
	return c.retentionTime()
}

// retentionTime returns retention.ms, whether or not the cleanup policy heeds it.
func (c Configs) retentionTime() (time.Duration, error) {
	ms, err := c.number("retention.ms")
	if ms < 0 || ms > forever.Milliseconds() {
		return forever, err
	}
	return time.Duration(ms) * time.Millisecond, err
}

func formatDuration(d time.Duration) string {
	switch {
	case d == forever:
		return "ever"
	case d >= 48*time.Hour && d%(24*time.Hour) == 0:
		return fmt.Sprintf("%d days", d/(24*time.Hour))
	}
	return d.String()
}

// hasCleanupPolicy reports whether cleanup.policy includes a policy.
func (c Configs) hasCleanupPolicy(policy string) (bool, error) {
	text, err := c.text("cleanup.policy")
	return slices.Contains(strings.Split(strings.ReplaceAll(text, " ", ""), ","), policy), err
}
