package specs

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/internal/spelling"
)

const (
	unlimited = "unlimited"
	acksAll   = "all"
)

var (
	countPattern = regexp.MustCompile(`^([0-9]+|[0-9]{1,3}(_[0-9]{3})+)$`)
	sizePattern  = regexp.MustCompile(`^([0-9_]+) ?([a-z]*)$`)
	sizeUnits    = map[string]int64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
)

// A unit reads and writes the values of one kind of setting. Every kind is
// held as an int64, so that one comparison serves all bounds.
type unit struct {
	Parse  func(string) (int64, error)
	Format func(int64) string
}

var (
	counts     = unit{parseCount, formatCount}
	limits     = unit{parseLimit, formatLimit}
	sizes      = unit{parseSize, formatSize}
	durations  = unit{ParseDuration, FormatDuration}
	switches   = unit{parseSwitch, formatSwitch}
	ackLevels  = unit{parseAcks, formatAcks}
	mismatches = unit{parseMismatch, formatMismatch}
)

func parseCount(value string) (int64, error) {
	n, err := strconv.ParseInt(strings.ReplaceAll(value, "_", ""), 10, 32)
	if err != nil || !countPattern.MatchString(value) {
		return 0, fmt.Errorf("%s is not a count: use digits, from 0 to 2147483647", spelling.Quote(value))
	}
	return n, nil
}

func formatCount(n int64) string { return strconv.FormatInt(n, 10) }

func parseLimit(value string) (int64, error) {
	if strings.EqualFold(value, unlimited) {
		return 0, nil
	}
	return parseCount(value)
}

func formatLimit(n int64) string {
	if n == 0 {
		return unlimited
	}
	return formatCount(n)
}

func parseSize(value string) (int64, error) {
	if parts := sizePattern.FindStringSubmatch(strings.ToLower(value)); parts != nil {
		n, err := strconv.ParseInt(strings.ReplaceAll(parts[1], "_", ""), 10, 64)
		if scale, ok := sizeUnits[parts[2]]; ok && err == nil && countPattern.MatchString(parts[1]) && n <= math.MaxInt64/scale {
			return n * scale, nil
		}
	}
	return 0, fmt.Errorf("%s is not a size: use whole bytes, or a unit as in 512KiB or 32MiB", spelling.Quote(value))
}

func formatSize(n int64) string {
	for _, name := range []string{"GiB", "MiB", "KiB"} {
		if scale := sizeUnits[strings.ToLower(name)]; n > 0 && n%scale == 0 {
			return formatCount(n/scale) + name
		}
	}
	return formatCount(n)
}

var (
	joinUnits = regexp.MustCompile(` +([a-z])|([a-z]) +`)
	daysWord  = regexp.MustCompile(`(?i)d(ays?)?`)
)

// ParseDuration reads a setting's duration, in nanoseconds.
func ParseDuration(value string) (int64, error) {
	d, err := env.ParseDuration(joinUnits.ReplaceAllString(daysWord.ReplaceAllString(value, "d"), "$1$2"))
	if err != nil || d < 0 || d%time.Millisecond != 0 {
		return 0, fmt.Errorf("%s is not a duration: use whole milliseconds or more, as in 250ms, 30s, 15m, 48h or 30d", spelling.Quote(value))
	}
	return int64(d), nil
}

// FormatDuration drops the zero units that Go prints: 30m, not 30m0s.
func FormatDuration(n int64) string {
	text := time.Duration(n).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func parseSwitch(value string) (int64, error) {
	switch strings.ToLower(value) {
	case "true", "yes", "on":
		return 1, nil
	case "false", "no", "off":
		return 0, nil
	}
	return 0, fmt.Errorf("%s is neither true nor false", spelling.Quote(value))
}

func formatSwitch(n int64) string { return strconv.FormatBool(n != 0) }

func parseAcks(value string) (int64, error) {
	switch strings.ToLower(value) {
	case acksAll, "-1":
		return -1, nil
	case "0", "1":
		return parseCount(value)
	}
	return 0, fmt.Errorf("%s is not a level of acknowledgement: use all, 1 or 0", spelling.Quote(value))
}

func formatAcks(n int64) string {
	if n < 0 {
		return acksAll
	}
	return formatCount(n)
}

const (
	mismatchSkip = "skip"
	mismatchFail = "fail"
)

// mismatchValues are those of dedupe.mismatch, the stricter last.
var mismatchValues = []string{mismatchSkip, mismatchFail}

func parseMismatch(value string) (int64, error) {
	word, ok := spelling.Match(value, mismatchValues)
	if !ok {
		return 0, fmt.Errorf("%s is not a way to treat another event under a used id: use fail or skip", spelling.Quote(value))
	}
	return int64(slices.Index(mismatchValues, word)), nil
}

// formatMismatch takes any number, since a policy's open bound is the largest or the least.
func formatMismatch(n int64) string {
	if n > 0 {
		return mismatchFail
	}
	return mismatchSkip
}
