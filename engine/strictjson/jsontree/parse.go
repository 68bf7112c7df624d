// Package jsontree reads JSON into a tree without changing a value, and writes it back.
// Start with [Parse]. A [Scanner] reads JSON without making a tree.
package jsontree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
)

// The limits on a value. Without them, a small record could cost minutes of arithmetic.
const (
	MaxDepth        = 256  // of arrays and objects inside each other
	maxNumberLength = 2048 // in characters
	maxExponent     = 1000
)

// ErrKeyTwice is the fault of a key that an object repeats.
var ErrKeyTwice = errors.New("the object has this key twice")

// TooDeep returns the fault of a value that is nested beyond a limit.
func TooDeep(limit int) error {
	return fmt.Errorf("arrays and objects are nested more than %d deep", limit)
}

// Parse returns JSON as a tree of nil, bool, json.Number, string, []any and map[string]any.
// It refuses a key that an object has twice, and a string that is not Unicode.
func Parse(text []byte) (any, error) { return ParseDeep(text, MaxDepth) }

// ParseDeep is Parse with another limit than MaxDepth.
func ParseDeep(text []byte, maxDepth int) (any, error) {
	s := Scan(text, maxDepth)
	tree := s.Tree()
	err := s.Finish()
	if err == nil {
		return tree, nil
	}
	if syntax := json.Unmarshal(text, new(json.RawMessage)); syntax != nil {
		return nil, fmt.Errorf("%w: %w", ErrSyntax, syntax)
	}
	return nil, err
}

// Tree returns the next value as [Parse] would.
func (s *Scanner) Tree() any {
	switch s.Peek() {
	case '"':
		return string(s.Text())
	case 't', 'f':
		return s.Bool()
	case '[':
		return s.array()
	case '{':
		return s.object()
	}
	if s.Accept("null") {
		return nil
	}
	return s.Decimal()
}

func (s *Scanner) array() []any {
	items := []any{}
	for i := 0; s.Item(i); i++ {
		if items = append(items, s.Tree()); s.Failed() {
			s.Within(i)
		}
	}
	return items
}

func (s *Scanner) object() map[string]any {
	members := map[string]any{}
	for i := 0; s.Member(i); i++ {
		key := string(s.Key())
		if s.Failed() {
			break
		}
		if _, ok := members[key]; ok {
			s.Fail(ErrKeyTwice)
		}
		if members[key] = s.Tree(); s.Failed() {
			s.Within(key)
		}
	}
	return members
}

// Decimal returns a number that is within the limits.
func (s *Scanner) Decimal() json.Number {
	number := s.Number()
	if len(number) > maxNumberLength {
		s.Fail(fmt.Errorf("the number is longer than %d characters", maxNumberLength))
	}
	if e := max(bytes.IndexByte(number, 'e'), bytes.IndexByte(number, 'E')); e >= 0 {
		if n, err := strconv.Atoi(string(number[e+1:])); err != nil || n < -maxExponent || n > maxExponent {
			s.Fail(fmt.Errorf("the number's exponent is outside -%d to %[1]d", maxExponent))
		}
	}
	return json.Number(number)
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
