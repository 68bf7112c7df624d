package jsontree

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The faults of a string that is not Unicode.
var (
	ErrNotUTF8  = errors.New("the string is not valid UTF-8")
	ErrHalfPair = errors.New("half of a surrogate pair, and no character")
)

// special marks the bytes that end a run of plain ASCII in a string.
var special = func() (table [256]bool) {
	for c := range table {
		table[c] = c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf
	}
	return table
}()

// Text returns the content of a string. That is a part of the scanner's text, unless it
// had escapes.
func (s *Scanner) Text() []byte {
	s.expect('"')
	rest, escaped, ascii := s.text[s.at:], false, true
	for i := 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case !special[c]:
		case c == '"':
			s.at += i + 1
			if !ascii && !utf8.Valid(rest[:i]) {
				s.Fail(ErrNotUTF8)
			} else if escaped {
				return s.unescape(rest[:i])
			}
			return rest[:i:i]
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			i = len(rest)
		default:
			ascii = false
		}
	}
	s.Fail(ErrSyntax)
	return nil
}

// unescape is given text in which something follows each backslash.
func (s *Scanner) unescape(text []byte) []byte {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	out := make([]byte, 0, len(text))
	for {
		next := bytes.IndexByte(text, '\\')
		if next < 0 {
			return append(out, text...)
		}
		out, text = append(out, text[:next]...), text[next:]
		if i := strings.IndexByte(letters, text[1]); i >= 0 {
			out, text = append(out, meanings[i]), text[2:]
			continue
		}
		r, size := codeUnit(text), unitSize
		if r < 0 {
			s.Fail(ErrSyntax)
			return nil
		}
		if utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, codeUnit(text[size:])); r != utf8.RuneError {
				size += unitSize
			} else if !s.skipping {
				s.Fail(fmt.Errorf("%s is %w", text[:size], ErrHalfPair))
				return nil
			}
		}
		out, text = utf8.AppendRune(out, r), text[size:]
	}
}

const unitSize = len(`\u00e9`)

// codeUnit returns the value of the \u escape at the start of text, or -1.
func codeUnit(text []byte) rune {
	var unit [2]byte
	if len(text) < unitSize || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(unit[:], text[2:unitSize]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}
