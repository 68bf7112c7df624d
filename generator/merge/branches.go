package merge

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// Sides returns the two versions in Plain text that has the conflict markers of
// git, in any of its styles. Without whole conflicts, it returns only text.
func Sides(text []byte) [][]byte {
	if !bytes.Contains(text, []byte("<<<<<<<")) || HasConflict(text) {
		return [][]byte{text}
	}
	const outside, inOurs, inAncestor, inTheirs = 0, 1, 2, 3
	ours, theirs := []byte{}, []byte{}
	state, conflicts := outside, 0
	for line := range bytes.Lines(text) {
		switch mark := markerOf(line); {
		case state == outside && mark == '<':
			state = inOurs
		case state == inOurs && mark == '|':
			state = inAncestor
		case (state == inOurs || state == inAncestor) && mark == '=':
			state = inTheirs
		case state == inTheirs && mark == '>':
			state, conflicts = outside, conflicts+1
		case state == outside:
			ours, theirs = append(ours, line...), append(theirs, line...)
		case state == inOurs:
			ours = append(ours, line...)
		case state == inTheirs:
			theirs = append(theirs, line...)
		}
	}
	if state != outside || conflicts == 0 {
		return [][]byte{text}
	}
	return [][]byte{ours, theirs}
}

// markerOf returns the character of which a line has seven at its start, as a marker does.
func markerOf(line []byte) byte {
	word, label, _ := bytes.Cut(bytes.TrimSuffix(line, lf), []byte(" "))
	if len(word) != 7 || bytes.Count(word, word[:1]) != 7 || word[0] == '=' && len(label) > 0 {
		return 0
	}
	return word[0]
}

// Nearest returns the mixture of versions that text differs least from. Where
// the versions differ, it has the lines of one of them. After git has merged two
// renderings, that is the base against which only people's edits show.
func Nearest(text []byte, versions ...[]byte) []byte {
	target, mixed := wholeLines(text), wholeLines(versions[0])
	for _, version := range versions {
		if distance(wholeLines(version), target) < distance(mixed, target) {
			mixed = wholeLines(version)
		}
	}
	// Each pass that goes on has come nearer, so this ends.
	for best, before := distance(mixed, target), -1; best > 0 && best != before; {
		before = best
		for _, version := range versions {
			// From the end, so that the offsets of the others hold.
			for _, h := range slices.Backward(hunks(mixed, wholeLines(version), false)) {
				tried := mixed[:h.Start] + h.New + mixed[h.End:]
				if d := distance(tried, target); d < best {
					mixed, best = tried, d
				}
			}
		}
	}
	return []byte(mixed)
}

// distance counts the lines that two texts do not share.
func distance(a, b string) (lines int) {
	for _, h := range hunks(a, b, false) {
		lines += strings.Count(a[h.Start:h.End], "\n") + strings.Count(h.New, "\n")
	}
	return lines
}

// Both returns base with the changes that led to a and to b, unless they differ at one place.
func Both(base, a, b []byte) (merged []byte, clean bool) {
	return combine(base, a, b, func(was, a, b string) (string, bool) {
		if a == was {
			return b, true
		}
		return a, b == was || a == b
	})
}

// Requirements joins the sides of a Plain go.mod, provided that they differ only in
// what they require, and in the version of Go.
func Requirements(ours, theirs []byte) (mod []byte, ok bool) {
	var rest [2][]string
	for i, text := range [][]byte{ours, theirs} {
		file, err := modfile.Parse("go.mod", text, nil)
		if err != nil {
			return nil, false
		}
		file.SetRequire(nil)
		file.DropGoStmt()
		file.Cleanup()
		rest[i] = strings.Fields(string(modfile.Format(file.Syntax)))
	}
	merged, _, err := Modules(nil, Module{Mod: ours}, Module{Mod: theirs}, nil)
	return merged.Mod, err == nil && slices.Equal(rest[0], rest[1])
}
