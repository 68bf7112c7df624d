// Package jsontree reads JSON into a tree without changing a value, and writes it back.
// Start with [Parse].
package jsontree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits on a value. Without them, a small record could cost minutes of arithmetic.
const (
	MaxDepth        = 256  // of arrays and objects inside each other
	MaxNumberLength = 2048 // in characters
	MaxExponent     = 1000
)

// ErrNotUTF8 is the fault of a string that JSON cannot hold.
var ErrNotUTF8 = errors.New("the string is not valid UTF-8")

// TooDeep returns the fault of a value that is nested beyond a limit.
func TooDeep(limit int) error {
	return fmt.Errorf("arrays and objects are nested more than %d deep", limit)
}

// Parse returns JSON as a tree of nil, bool, json.Number, string, []any and map[string]any.
// It refuses a key that an object has twice, and a string that is not Unicode.
func Parse(text []byte) (any, error) { return ParseDeep(text, MaxDepth) }

// ParseDeep is Parse with another limit than MaxDepth.
func ParseDeep(text []byte, maxDepth int) (any, error) {
	if !json.Valid(text) {
		return nil, fmt.Errorf("not JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
	}
	p := parser{text: text, maxDepth: maxDepth}
	return p.value(0)
}

// parser reads text that is known to have JSON's syntax.
type parser struct {
	text     []byte
	at       int
	maxDepth int
}

// next skips spaces and separators, and returns the first byte of the next token.
func (p *parser) next() byte {
	for c := p.text[p.at]; c <= ' ' || c == ',' || c == ':'; c = p.text[p.at] {
		p.at++
	}
	return p.text[p.at]
}

func (p *parser) value(depth int) (any, error) {
	switch c := p.next(); {
	case c == '"':
		return p.string()
	case c == 't':
		p.at += len("true")
		return true, nil
	case c == 'f':
		p.at += len("false")
		return false, nil
	case c == 'n':
		p.at += len("null")
		return nil, nil
	case c != '[' && c != '{':
		return p.number()
	case depth == p.maxDepth:
		return nil, TooDeep(p.maxDepth)
	case c == '[':
		return p.array(depth + 1)
	}
	return p.object(depth + 1)
}

func (p *parser) array(depth int) (any, error) {
	items := []any{}
	for p.at++; p.next() != ']'; {
		item, err := p.value(depth)
		if err != nil {
			return nil, In(len(items), err)
		}
		items = append(items, item)
	}
	p.at++
	return items, nil
}

func (p *parser) object(depth int) (any, error) {
	members := map[string]any{}
	for p.at++; p.next() != '}'; {
		key, err := p.string()
		if err != nil {
			return nil, fmt.Errorf("in a key: %w", err)
		}
		if _, ok := members[key]; ok {
			return nil, In(key, errors.New("the object has this key twice"))
		}
		if members[key], err = p.value(depth); err != nil {
			return nil, In(key, err)
		}
	}
	p.at++
	return members, nil
}

// escapes matches each escape in a string, and has a group for half a surrogate pair.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

func (p *parser) string() (string, error) {
	start, escaped := p.at, false
	for p.at++; p.text[p.at] != '"'; p.at++ {
		if p.text[p.at] == '\\' {
			escaped = true
			p.at++
		}
	}
	p.at++
	quoted := p.text[start:p.at]
	if !utf8.Valid(quoted) {
		return "", ErrNotUTF8
	}
	if !escaped {
		return string(quoted[1 : len(quoted)-1]), nil
	}
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil || !strings.ContainsRune(text, utf8.RuneError) {
		return text, err
	}
	for _, match := range escapes.FindAllSubmatch(quoted, -1) {
		if match[1] != nil {
			return "", fmt.Errorf("%s is half of a surrogate pair, and no character", match[1])
		}
	}
	return text, nil
}

func (p *parser) number() (any, error) {
	start := p.at
	for p.at < len(p.text) && strings.IndexByte("0123456789.-+eE", p.text[p.at]) >= 0 {
		p.at++
	}
	number := p.text[start:p.at]
	if len(number) > MaxNumberLength {
		return nil, fmt.Errorf("the number is longer than %d characters", MaxNumberLength)
	}
	if e := bytes.IndexAny(number, "eE"); e >= 0 {
		if n, err := strconv.Atoi(string(number[e+1:])); err != nil || n < -MaxExponent || n > MaxExponent {
			return nil, fmt.Errorf("the number's exponent is outside -%d to %[1]d", MaxExponent)
		}
	}
	return json.Number(number), nil
}

// Identity tells a tree's arrays and objects apart while the tree is in use. It is zero
// for other values, and for those that are empty.
func Identity(tree any) uintptr {
	switch tree.(type) {
	case []any, map[string]any:
		if v := reflect.ValueOf(tree); v.Len() > 0 {
			return v.Pointer()
		}
	}
	return 0
}
