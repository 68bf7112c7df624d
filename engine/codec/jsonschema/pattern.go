package jsonschema

import (
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
)

// matchTimeout ends a match that backtracks without end. The string then does not match.
const matchTimeout = 2 * time.Second

// differences matches each escape and each class, in which JavaScript and Go differ.
var differences = regexp.MustCompile(`(?s)\\u[0-9a-fA-F]{4}|\\u\{[0-9a-fA-F]+\}|\\.|\[(?:\\.|[^\]\\])*\]`)

var unicodeEscape = regexp.MustCompile(`(?s)\\u[0-9a-fA-F]{4}|\\u\{[0-9a-fA-F]+\}|\\.`)

// spaces are what \s matches in JavaScript. In Go, it matches only ASCII.
const spaces = `\s\v\pZ\x{FEFF}`

// GoPattern compiles a schema's pattern, which is in JavaScript's syntax, with package
// regexp. It fails for one with a lookaround or a backreference.
func GoPattern(pattern string) (*regexp.Regexp, error) {
	escape := func(text string) string {
		switch {
		case text == `\s`:
			return spaces
		case len(text) > len(`\u`) && text[1] == 'u':
			return `\x{` + strings.Trim(text[2:], "{}") + "}"
		}
		return text
	}
	return regexp.Compile(differences.ReplaceAllStringFunc(pattern, func(text string) string {
		switch text {
		case `\s`:
			return "[" + spaces + "]"
		case `\S`:
			return "[^" + spaces + "]"
		case "[^]":
			return "(?s:.)"
		}
		return unicodeEscape.ReplaceAllStringFunc(text, escape)
	}))
}

// compilePattern prefers package regexp, whose time is linear, to an engine that backtracks.
func compilePattern(text string) (validator.Regexp, error) {
	if linear, err := GoPattern(text); err == nil {
		return &pattern{text, linear.MatchString}, nil
	}
	backtracking, err := regexp2.Compile(text, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	backtracking.MatchTimeout = matchTimeout
	return &pattern{text, func(s string) bool {
		matches, err := backtracking.MatchString(s)
		return matches && err == nil
	}}, nil
}

type pattern struct {
	text    string
	matches func(string) bool
}

func (p *pattern) String() string { return p.text }

func (p *pattern) MatchString(s string) bool { return p.matches(s) }
