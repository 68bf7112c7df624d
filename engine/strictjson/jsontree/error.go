package jsontree

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a fault in one field of a value.
type Error struct {
	Path  []string // the keys and indexes that lead to the field
	Cause error
}

func isIndex(step string) bool {
	return step != "" && len(step) <= 9 && strings.Trim(step, "0123456789") == ""
}

func isPlainKey(step string) bool {
	odd := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) && !strings.ContainsRune("_$@-", r) }
	return step != "" && utf8.RuneCountInString(step) <= 60 && !strings.ContainsFunc(step, odd)
}

// Error returns one line, such as "lines[2].price: got a string, want a number".
func (e *Error) Error() string {
	const longest = 16 // steps
	var path strings.Builder
	for i, step := range e.Path {
		switch {
		case i == longest/2 && len(e.Path) > longest:
			path.WriteString("..")
		case i > longest/2 && i < len(e.Path)-longest/2:
		case isIndex(step):
			path.WriteString("[" + step + "]")
		case isPlainKey(step):
			path.WriteString("." + step)
		default:
			path.WriteString("[" + Brief(step) + "]")
		}
	}
	if path.Len() == 0 {
		return e.Cause.Error()
	}
	return strings.TrimPrefix(path.String(), ".") + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// In returns err as a fault of the field with a key or an index, or of one inside it.
func In[Step string | int](step Step, err error) error {
	outer := &Error{Path: []string{fmt.Sprint(step)}, Cause: err}
	if inner, ok := errors.AsType[*Error](err); ok {
		outer.Path, outer.Cause = append(outer.Path, inner.Path...), inner.Cause
	}
	return outer
}

// Brief shows a value in a message, on one line and cut short.
func Brief(value any) string {
	const longest = 60
	text, quoted := value.(string)
	if !quoted {
		text = string(Append(nil, value))
	}
	if cut := fmt.Sprintf("%.*s", longest, text); cut != text {
		text = cut + "..."
	}
	if quoted {
		return strconv.Quote(text)
	}
	return text
}
