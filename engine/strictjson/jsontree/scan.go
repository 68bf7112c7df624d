package jsontree

import (
	"errors"
	"fmt"
	"slices"
)

// ErrSyntax is the fault of text that is not JSON. Only encoding/json can say more.
var ErrSyntax = errors.New("not JSON")

// A Scanner reads JSON a token at a time, and checks its syntax as it goes. It keeps the
// first fault, and from then on finds no more tokens.
type Scanner struct {
	text            []byte
	at              int
	depth, maxDepth int
	skipping        bool // nobody will see the strings
	fault           error
	path            []string // to the fault, from the inside out
}

// Scan returns a scanner for one value, with a limit on its nesting.
func Scan(text []byte, maxDepth int) Scanner { return Scanner{text: text, maxDepth: maxDepth} }

// Fail keeps err, which may be nil, unless there was a fault before.
func (s *Scanner) Fail(err error) {
	if err != nil && s.fault == nil {
		s.fault, s.at = err, len(s.text)
	}
}

// Failed reports whether there has been a fault.
func (s *Scanner) Failed() bool { return s.fault != nil }

// Within says that the fault is in the field with a key or an index.
func (s *Scanner) Within(step any) { s.path = append(s.path, fmt.Sprint(step)) }

// Finish returns the fault, if there was one or if more follows the value.
func (s *Scanner) Finish() error {
	if s.Peek(); s.at < len(s.text) {
		s.Fail(ErrSyntax)
	}
	if len(s.path) == 0 {
		return s.fault
	}
	slices.Reverse(s.path)
	return &Error{Path: s.path, Cause: s.fault}
}

// Peek returns the first byte of the next token, or zero at the end.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// Accept passes over some text, if that comes next.
func (s *Scanner) Accept(text string) bool {
	s.Peek()
	end := s.at + len(text)
	if end > len(s.text) || string(s.text[s.at:end]) != text {
		return false
	}
	s.at = end
	return true
}

func (s *Scanner) expect(c byte) {
	if s.Peek() == c {
		s.at++
	} else {
		s.Fail(ErrSyntax)
	}
}

// Item reports whether an array has an item at an index. Call it at the start of the
// array with 0, and again after each item.
func (s *Scanner) Item(i int) bool { return s.more(i, '[', ']') }

// Member is Item for an object, in which a key comes next.
func (s *Scanner) Member(i int) bool { return s.more(i, '{', '}') }

func (s *Scanner) more(i int, begin, end byte) bool {
	if i == 0 {
		s.expect(begin)
		if s.depth++; s.depth > s.maxDepth {
			s.Fail(TooDeep(s.maxDepth))
		}
	}
	switch c := s.Peek(); {
	case c == end:
		s.at++
		s.depth--
		return false
	case i > 0 && c == ',':
		s.at++
	case i > 0:
		s.Fail(ErrSyntax)
	}
	return s.fault == nil
}

// Key is Text for a key, and also passes its colon.
func (s *Scanner) Key() []byte {
	key := s.Text()
	if s.fault != nil {
		s.fault = fmt.Errorf("in a key: %w", s.fault)
	}
	s.Colon()
	return key
}

// Colon passes the colon of a key that was read as a value.
func (s *Scanner) Colon() { s.expect(':') }

// Bool reads true or false.
func (s *Scanner) Bool() bool {
	if s.Accept("true") {
		return true
	}
	if !s.Accept("false") {
		s.Fail(ErrSyntax)
	}
	return false
}

// Number returns a number as it is written, without copying it.
func (s *Scanner) Number() []byte {
	s.Peek()
	start := s.at
	s.either('-', '-')
	if !s.either('0', '0') {
		s.digits()
	}
	if s.either('.', '.') {
		s.digits()
	}
	if s.either('e', 'E') {
		s.either('+', '-')
		s.digits()
	}
	if s.fault != nil {
		return nil
	}
	return s.text[start:s.at]
}

func (s *Scanner) either(a, b byte) bool {
	if s.at < len(s.text) && (s.text[s.at] == a || s.text[s.at] == b) {
		s.at++
		return true
	}
	return false
}

func (s *Scanner) digits() {
	end := s.at
	for end < len(s.text) && s.text[end]-'0' <= 9 {
		end++
	}
	if end == s.at {
		s.Fail(ErrSyntax)
	} else {
		s.at = end
	}
}

// Raw returns the next value as it is written, without copying it.
func (s *Scanner) Raw() []byte {
	s.Peek()
	start := s.at
	s.pass()
	return s.text[start:s.at:s.at]
}

// Skip passes over a value that is of no interest, and so may hold half a surrogate pair.
func (s *Scanner) Skip() {
	s.skipping = true
	s.pass()
	s.skipping = false
}

func (s *Scanner) pass() {
	switch s.Peek() {
	case '"':
		s.Text()
	case '[':
		for i := 0; s.Item(i); i++ {
			s.pass()
		}
	case '{':
		for i := 0; s.Member(i); i++ {
			s.Key()
			s.pass()
		}
	case 't', 'f':
		s.Bool()
	default:
		if !s.Accept("null") {
			s.Number()
		}
	}
}
