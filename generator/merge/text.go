// Package merge combines a team's edits to a file with kgen's changes to it.
// It does no I/O.
package merge

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// The lines around a conflict. They are git's, so that editors know them, with
// labels that tell them from a conflict of git's own.
const (
	markYours   = "<<<<<<< yours\n"
	markBetween = "=======\n"
	markKgen    = ">>>>>>> kgen\n"
)

// HasConflict reports whether plain text holds a marker that Text wrote.
func HasConflict(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line := strings.TrimSpace(string(line)) + "\n"; line == markYours || line == markKgen {
			return true
		}
	}
	return false
}

// A hunk is one side's replacement of base[Start:End].
type hunk struct {
	udiff.Edit
	yours bool
}

// Text returns base with the changes that led to yours and those that led to
// kgens. Where both changed the same lines, it keeps both versions between
// markers, and clean is false. All three must be Plain.
//
// udiff.Merge would not do: it gives up on the whole file at one conflict, and
// lets one side's deletion swallow part of the other's change.
func Text(base, yours, kgens []byte) (merged []byte, clean bool) {
	return combine(base, yours, kgens, settle)
}

// combine is Text, where settle decides each place that either side changed.
func combine(base, yours, kgens []byte, settle func(was, yours, kgens string) (string, bool)) (merged []byte, clean bool) {
	original := wholeLines(base)
	all := slices.Concat(hunks(original, wholeLines(yours), true), hunks(original, wholeLines(kgens), false))
	slices.SortStableFunc(all, func(a, b hunk) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })

	var out strings.Builder
	clean = true
	done := 0
	for len(all) > 0 {
		n, start, end := 1, all[0].Start, all[0].End
		for ; n < len(all) && (all[n].Start < end || entangled(all[n-1], all[n])); n++ {
			end = max(end, all[n].End)
		}
		was := original[start:end]
		text, ok := settle(was, side(original, start, end, all[:n], true), side(original, start, end, all[:n], false))
		out.WriteString(original[done:start] + text)
		all, done, clean = all[n:], end, clean && ok
	}
	return []byte(out.String() + original[done:]), clean
}

// Unrelated is Text where the base is lost. It cannot tell who changed a line,
// so every difference is a conflict.
func Unrelated(yours, kgens []byte) (merged []byte, clean bool) {
	original := wholeLines(yours)
	var out strings.Builder
	done := 0
	differences := hunks(original, wholeLines(kgens), false)
	for _, h := range differences {
		out.WriteString(original[done:h.Start] + conflict(original[h.Start:h.End], h.New))
		done = h.End
	}
	return []byte(out.String() + original[done:]), len(differences) == 0
}

func wholeLines(text []byte) string {
	if len(text) == 0 || bytes.HasSuffix(text, lf) {
		return string(text)
	}
	return string(text) + "\n"
}

func hunks(base, changed string, yours bool) []hunk {
	var out []hunk
	for _, edit := range udiff.Lines(base, changed) {
		if last := len(out) - 1; last >= 0 && out[last].End == edit.Start {
			out[last].End, out[last].New = edit.End, out[last].New+edit.New
		} else {
			out = append(out, hunk{edit, yours})
		}
	}
	return out
}

// entangled reports whether hunks that do not overlap still cannot be applied
// apart: two additions at one place, an addition that the other side's change
// repeats, or an indented one whose neighbours the other side deletes.
func entangled(a, b hunk) bool {
	if a.End != b.Start {
		return false
	}
	if b.Start == b.End {
		a, b = b, a
	}
	return a.Start == a.End && (b.Start == b.End || shareHeading(a.New, b.New) || b.New == "" && indented(a.New))
}

// side returns what one side made of base[start:end].
func side(base string, start, end int, group []hunk, yours bool) string {
	var out strings.Builder
	for _, h := range group {
		if h.yours == yours {
			out.WriteString(base[start:h.Start] + h.New)
			start = h.End
		}
	}
	return out.String() + base[start:end]
}

func settle(was, yours, kgens string) (text string, ok bool) {
	switch {
	case kgens == was || kgens == yours:
		return yours, true
	case yours == was:
		return kgens, true
	case was == "" && !indented(yours) && !indented(kgens) && !shareHeading(yours, kgens):
		return yours + kgens, true // such as two new targets at the end of a Makefile
	}
	return conflict(yours, kgens), false
}

func conflict(yours, kgens string) string { return markYours + yours + markBetween + kgens + markKgen }

func indented(block string) bool {
	block = strings.TrimLeft(block, "\n")
	return strings.HasPrefix(block, " ") || strings.HasPrefix(block, "\t")
}

// shareHeading reports whether two blocks seem to define one thing: each has
// a line at the margin that starts with the same word.
func shareHeading(a, b string) bool {
	words := headings(a)
	return slices.ContainsFunc(headings(b), func(word string) bool { return slices.Contains(words, word) })
}

func headings(block string) []string {
	var words []string
	for line := range strings.Lines(block) {
		if end := strings.IndexAny(line, " \t\n:=?"); end > 0 && line[0] != '#' && line[:end] != ".PHONY" {
			words = append(words, line[:end])
		}
	}
	return words
}
