package env

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"time"
)

var daysPattern = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)d([0-9].*)?$`)

// ParseDuration is [time.ParseDuration] with days of 24 hours, as in 30d or 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	parts := daysPattern.FindStringSubmatch(text)
	if parts == nil {
		return time.ParseDuration(text)
	}
	asHours, daysErr := time.ParseDuration(parts[1] + "h")
	rest, restErr := time.ParseDuration(cmp.Or(parts[2], "0"))
	if daysErr != nil || restErr != nil || asHours > (math.MaxInt64-rest)/24 {
		return 0, errors.New("invalid duration " + text)
	}
	return 24*asHours + rest, nil
}
