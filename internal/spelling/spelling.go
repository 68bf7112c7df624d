// Package spelling matches what people type against a list of known words.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxEcho is how much of a rejected word an error repeats.
const maxEcho = 60

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func fold(word string) string {
	return separators.Replace(strings.ToLower(strings.TrimSpace(word)))
}

// Match returns the known word that differs from word only in case and
// separators, so that At_Least_Once is at-least-once.
func Match(word string, known []string) (string, bool) {
	for _, k := range known {
		if k == word {
			return k, true
		}
	}
	word = fold(word)
	for _, k := range known {
		if fold(k) == word {
			return k, true
		}
	}
	return "", false
}

// Nearest returns the known word that word is most likely a slip for: one
// within a few edits, or else one that it is a part of.
func Nearest(word string, known []string) (string, bool) {
	word = fold(word)
	if len(word) > maxEcho {
		return "", false
	}
	best, least := "", max(len(word)/4, min(2, len(word)/2))+1
	for _, k := range known {
		if d := levenshtein.ComputeDistance(word, fold(k)); d < least {
			best, least = k, d
		}
	}
	if best != "" || len(word) < 4 {
		return best, best != ""
	}
	for _, k := range known {
		if strings.Contains(fold(k), word) {
			return k, true
		}
	}
	return "", false
}

// Unknown returns the error for a word that is not among the known ones of
// its kind. It suggests the nearest, or lists them all.
func Unknown(kind, word string, known []string) error {
	if near, ok := Nearest(word, known); ok {
		return fmt.Errorf("unknown %s %s: did you mean %s?", kind, Quote(word), near)
	}
	return fmt.Errorf("unknown %s %s: use %s", kind, Quote(word), List(known, "or"))
}

// Quote returns word as it is safe to show: escaped, and cut if it is long.
func Quote(word string) string {
	if len(word) > maxEcho {
		return fmt.Sprintf("%q...", word[:maxEcho])
	}
	return fmt.Sprintf("%q", word)
}

// List joins words as a sentence does: "a, b or c".
func List(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
