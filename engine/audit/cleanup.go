package audit

import (
	"slices"
	"strings"
)

// cleansBy reports whether cleanup.policy includes a policy.
func (c Configs) cleansBy(policy string) (bool, error) {
	text, err := c.text("cleanup.policy")
	return slices.Contains(strings.Split(strings.ReplaceAll(text, " ", ""), ","), policy), err
}
