// Package gotext turns a schema's names and docs into Go's identifiers, comments and file names.
package gotext

import (
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/mod/module"

	"github.com/kgen/kgen/internal/prose"
)

// MaxNameBytes keeps names readable, and within any file system's limit.
const MaxNameBytes = 100

// Header begins a file of package schemas.
const Header = "//nolint:gocritic,misspell,nolintlint // The names and comments are the schema's.\npackage schemas\n"

// Words splits a name at punctuation, and before each run of capitals.
func Words(name string) []string {
	previous := ' '
	var spaced strings.Builder
	for _, r := range name {
		switch {
		case unicode.IsMark(r): // a part of its word, but Go allows none in a name
			continue
		case unicode.IsUpper(r) && !unicode.IsUpper(previous):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// initialisms are the words that Go's linters want in capitals.
var initialisms = strings.Fields(`ACL AMQP API ASCII CPU CSS DB DNS EOF GID GUID HTML HTTP HTTPS ID IP JSON LHS QPS RAM RHS RPC RTP SIP SKU SLA
	SMTP SQL SSH TCP TLS TS TTL UDP UI UID URI URL UTF8 UUID VM XML XMPP XSRF XSS`)

// Camel turns order_id, orderId and ORDER_ID into OrderID.
func Camel(text string) string {
	if !strings.ContainsFunc(text, unicode.IsLower) {
		text = strings.ToLower(text)
	}
	var name strings.Builder
	for _, word := range Words(text) {
		switch upper := strings.ToUpper(word); {
		case name.Len() >= MaxNameBytes:
		case slices.Contains(initialisms, upper):
			name.WriteString(upper)
		case slices.Contains([]string{"IDS", "IPS", "URIS", "URLS", "UUIDS"}, upper):
			name.WriteString(strings.TrimSuffix(upper, "S") + "s")
		default:
			letters := []rune(word)
			name.WriteString(string(unicode.ToUpper(letters[0])) + string(letters[1:]))
		}
	}
	return name.String()
}

// Exported is Camel with an X before a name that does not begin with a capital.
func Exported(text string) string {
	name := Camel(text)
	if token.IsExported(name) {
		return name
	}
	return "X" + name
}

// directive matches a word that tools obey, or warn of, at the start of a comment.
var directive = regexp.MustCompile(`^/*(\+build|go:|nolint|lint:|revive:)|//go:`)

// Comment turns any text into lines of comment that no tool takes for an instruction.
func Comment(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	var out strings.Builder
	blank := false
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words := strings.Fields(line)
		for i, word := range words {
			if directive.MatchString(word) {
				words[i] = strconv.Quote(word)
			}
		}
		if len(words) > 0 {
			out.WriteString(prose.Fill("// ", "// ", "", words))
		} else if !blank {
			out.WriteString("//\n")
		}
		blank = len(words) == 0
	}
	return out.String()
}

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// FileStem returns what a Go file may be called, before its extension, on any system. It has
// no underscore, since Go would build order_windows.go only for Windows.
func FileStem(name string) string {
	stem := strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if module.CheckFilePath(stem) != nil {
		stem = strings.TrimSuffix("schema-"+stem, "-")
	}
	return stem[:min(len(stem), MaxNameBytes)]
}
