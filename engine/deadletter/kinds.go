package deadletter

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxKinds bounds a summary. Further kinds are counted together.
const maxKinds = 1000

// particulars matches what tends to differ between errors with one cause: quoted text, and
// words with a digit in them.
var particulars = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w-]*\d(?:[\w.:-]*\w)?`)

// statusCode matches the numbers that tell causes apart: HTTP's statuses, and SQLSTATEs.
var statusCode = regexp.MustCompile(`^([45]\d\d|[2-5][\dA-Z]{4})$`)

// An errorKind is one line of a summary.
type errorKind struct {
	Topic   string    `json:"topic"`
	Error   string    `json:"error"`
	Letters int       `json:"letters"`
	Pending int       `json:"pending"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Example string    `json:"example"`
}

type errorKinds map[string]*errorKind

// kindOf returns the first line of an error, with a star for each of its particulars.
func kindOf(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	var kind strings.Builder
	last := 0
	for _, at := range particulars.FindAllStringIndex(line, -1) {
		before, word := strings.ToLower(line[:at[0]]), line[at[0]:at[1]]
		named := slices.ContainsFunc([]string{"sqlstate ", "status ", "http ", "answered ", "code "}, func(name string) bool { return strings.HasSuffix(before, name) })
		if !named || !statusCode.MatchString(word) {
			kind.WriteString(line[last:at[0]] + "*")
			last = at[1]
		}
	}
	return kind.String() + line[last:]
}

func (kinds errorKinds) add(e entry) {
	name := kindOf(e.Error)
	if kinds[name] == nil && len(kinds) >= maxKinds {
		name = "(other errors)"
	}
	if kinds[name] == nil {
		kinds[name] = &errorKind{Topic: e.Topic, Error: name, First: e.FailedAt, Example: e.Error}
	}
	kind := kinds[name]
	if kind.Letters++; !e.Replayed && !e.Discarded {
		kind.Pending++
	}
	if e.FailedAt.Before(kind.First) {
		kind.First = e.FailedAt
	}
	if e.FailedAt.After(kind.Last) {
		kind.Last = e.FailedAt
	}
}

func (kinds errorKinds) mostFirst() []*errorKind {
	return slices.SortedFunc(maps.Values(kinds), func(a, b *errorKind) int {
		return cmp.Or(cmp.Compare(b.Letters, a.Letters), cmp.Compare(a.Error, b.Error))
	})
}
