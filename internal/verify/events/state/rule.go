package state

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A rule says which pieces of a field's values are ignored.
type rule struct {
	times, ids bool
	// serials says which of the numbers in a value are serial numbers, counting from 0.
	serials []int
	// tokens has the lengths of random tokens that are too short to recognise inside other text.
	tokens []int
}

var (
	dateOrTime = regexp.MustCompile(`\d{4}-\d\d-\d\d([T ]\d\d(:\d\d){0,2}(\.\d+)?)?|\b\d\d?:\d\d(:\d\d(\.\d+)?)?|m=\+\d+\.\d+`)
	longNumber = regexp.MustCompile(`\d{8,}(T\d{4,6})?(\.\d+)?`)
	randomID   = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]{16,}`)
	token      = regexp.MustCompile(`^[\w+/=-]{6,64}$`)
	number     = regexp.MustCompile(`\d+`)
)

func withoutTimes(value string) string {
	// An id's digits are not a time, whatever they look like.
	return outside(value, randomID, isRandomID, func(text string) string {
		return longNumber.ReplaceAllStringFunc(dateOrTime.ReplaceAllString(text, "<time>"), func(digits string) string {
			if isClock(digits, time.Now()) {
				return "<time>"
			}
			return digits
		})
	})
}

// outside changes the text that is not in a match which keep accepts.
func outside(text string, pattern *regexp.Regexp, keep func(string) bool, change func(string) string) string {
	var out strings.Builder
	from := 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		if match := text[at[0]:at[1]]; keep(match) && strings.Trim(match, "0123456789") != "" {
			out.WriteString(change(text[from:at[0]]) + match)
			from = at[1]
		}
	}
	return out.String() + change(text[from:])
}

// isClock reports whether digits are a date such as 20260131, or a Unix time in any unit that
// is near enough to now to be a time of creation or of expiry.
func isClock(digits string, now time.Time) bool {
	const year = 366 * 24 * time.Hour
	whole, _, _ := strings.Cut(digits, ".")
	if day, err := time.Parse("20060102", whole[:8]); err == nil && now.Sub(day).Abs() < 72*time.Hour {
		return true
	}
	if !slices.Contains([]int{10, 13, 16, 19}, len(whole)) {
		return false
	}
	seconds, _ := strconv.ParseInt(whole[:10], 10, 64) // 0 for what is not a number
	return now.Sub(time.Unix(seconds, 0)).Abs() < 2*year
}

// isRandomID tells a match of randomID from a long word, and from an amount.
func isRandomID(text string) bool {
	const tooLongForAnAmount = 17
	if strings.Trim(text, "0123456789") == "" {
		return len(text) >= tooLongForAnAmount
	}
	return strings.ContainsAny(text, "0123456789") || len(text) >= 20
}

func (r rule) apply(value string) string {
	if slices.Contains(r.tokens, len(value)) && token.MatchString(value) {
		return "<id>"
	}
	if r.times {
		value = withoutTimes(value)
	}
	if r.ids {
		value = randomID.ReplaceAllStringFunc(value, func(text string) string {
			if isRandomID(text) {
				return "<id>"
			}
			return text
		})
	}
	if len(r.serials) == 0 {
		return value
	}
	place := -1
	return number.ReplaceAllStringFunc(value, func(digits string) string {
		if place++; slices.Contains(r.serials, place) {
			return "<serial>"
		}
		return digits
	})
}

func (r rule) reason() string {
	var reasons []string
	if r.times {
		reasons = append(reasons, "a time")
	}
	if r.ids || len(r.tokens) > 0 {
		reasons = append(reasons, "a random id")
	}
	if len(r.serials) > 0 {
		reasons = append(reasons, "a serial number")
	}
	return strings.Join(reasons, " and ")
}

// explaining returns r with the least that makes a field's values in the first run equal to
// those in the last. If nothing does, it returns r.
func (r rule) explaining(first, last []string) rule {
	if len(first) != len(last) {
		return r
	}
	for _, more := range []rule{{}, {times: true}, {ids: true}, {times: true, ids: true}} {
		wider := rule{times: r.times || more.times, ids: r.ids || more.ids, serials: r.serials, tokens: r.tokens}
		if wider.explains(first, last) {
			return wider
		}
		if wider.serials = wider.findSerials(first, last); wider.explains(first, last) {
			return wider
		}
	}
	if ours, theirs := subtract(first, last, r.apply); areTokens(ours, theirs) {
		r.tokens = append(slices.Clone(r.tokens), len(ours[0]))
	}
	return r
}

func (r rule) explains(first, last []string) bool {
	ours, theirs := subtract(first, last, r.apply)
	return len(ours)+len(theirs) == 0
}

// findSerials adds the places of the numbers that are SerialSkew higher in the last run.
func (r rule) findSerials(first, last []string) []int {
	serials := slices.Clone(r.serials)
	r.serials = nil
	numbers := func(values []string) (byPlace [][]int64) {
		for _, value := range values {
			for place, digits := range number.FindAllString(r.apply(value), -1) {
				if place == len(byPlace) {
					byPlace = append(byPlace, nil)
				}
				n, _ := strconv.ParseInt(digits, 10, 64) // one that is too large is no serial
				byPlace[place] = append(byPlace[place], n)
			}
		}
		return byPlace
	}
	a, b := numbers(first), numbers(last)
	for place := range min(len(a), len(b)) {
		low, high := subtract(a[place], b[place], func(n int64) string { return strconv.FormatInt(n, 10) })
		slices.Sort(low)
		slices.Sort(high)
		if len(low) > 0 && slices.EqualFunc(low, high, func(x, y int64) bool { return y-x == SerialSkew }) {
			serials = append(serials, place)
		}
	}
	return serials
}

// areTokens reports whether two runs' values look random: all different, of one length, with
// digits or in mixed case, and unlike in more than their digits.
func areTokens(first, last []string) bool {
	all := slices.Concat(first, last)
	slices.Sort(all)
	joined := strings.Join(all, "")
	mixed := number.MatchString(joined) || joined != strings.ToLower(joined) && joined != strings.ToUpper(joined)
	letters, _ := subtract(first, last, func(value string) string { return number.ReplaceAllString(value, "") })
	return mixed && len(letters) > 0 &&
		!slices.ContainsFunc(all, func(value string) bool { return !token.MatchString(value) || len(value) != len(all[0]) }) &&
		len(slices.Compact(all)) == len(first)+len(last)
}

// Pattern returns the name under which a Redis key is compared with others like it. The
// key's own name is a field of its items.
func Pattern(key string) string {
	prefix, _, found := strings.Cut(key, ":")
	if key = (rule{times: true, ids: true}).apply(prefix); found {
		key += ":*"
	} else {
		key = number.ReplaceAllString(key, "*") // it may be a serial number
	}
	return strings.NewReplacer("<time>", "*", "<id>", "*").Replace(key)
}
