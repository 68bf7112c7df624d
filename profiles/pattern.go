package profiles

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// wholePattern compiles a team's regular expression, which must match all of a value.
func wholePattern(pattern string) (*regexp.Regexp, error) {
	// Alone first, since the brackets around it could make up for a stray one.
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("pattern: %w: write it in Go's syntax, between single quotes", err)
	}
	return regexp.Compile(`\A(?:` + tree.String() + `)\z`)
}

// sampleOf returns a short text that a valid pattern usually matches.
func sampleOf(pattern string) string {
	tree, _ := syntax.Parse(pattern, syntax.Perl)
	return sample(tree)
}

func sample(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		return sampleOfClass(re.Rune)
	case syntax.OpCapture, syntax.OpAlternate, syntax.OpPlus, syntax.OpStar, syntax.OpQuest:
		return sample(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(sample(re.Sub[0]), max(re.Min, min(1, re.Max)))
	case syntax.OpConcat:
		var text strings.Builder
		for _, part := range re.Sub {
			text.WriteString(sample(part))
		}
		return text.String()
	}
	return ""
}

// sampleOfClass takes pairs of a first and a last character. It prefers one that any
// kind of file, and a path, can hold.
func sampleOfClass(ranges []rune) string {
	for _, r := range "aA1" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				return string(r)
			}
		}
	}
	return string(ranges[max(0, len(ranges)-1):])
}
