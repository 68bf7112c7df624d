// Package prose lays out sentences for a terminal or a Markdown file.
package prose

import (
	"strings"
	"unicode/utf8"
)

// width is the longest line, chosen to fit a terminal of 80 columns.
const width = 78

// Wrap breaks text at spaces into lines that fit a terminal, each ending in a
// newline. The first line starts with prefix, and the others are indented to
// match. A word that is longer than a line stays whole.
func Wrap(prefix, text string) string {
	indent := strings.Repeat(" ", utf8.RuneCountInString(prefix))
	return Fill(prefix, indent, "", strings.Fields(text))
}

// Fill is Wrap for words that may hold spaces, with an indent of its own and
// a mark that ends every line but the last.
func Fill(prefix, indent, mark string, words []string) string {
	var out strings.Builder
	line := prefix
	for i, word := range words {
		switch {
		case i == 0:
			line += word
		case utf8.RuneCountInString(line+" "+word+mark) > width:
			out.WriteString(line + mark + "\n")
			line = indent + word
		default:
			line += " " + word
		}
	}
	return out.String() + line + "\n"
}

// Bullets wraps each item after prefix.
func Bullets(prefix string, items []string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(Wrap(prefix, item))
	}
	return out.String()
}
