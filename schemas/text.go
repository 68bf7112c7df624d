package schemas

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text returns a file as UTF-8 with LF line ends. It never guesses at a character: its
// error is an *Error.
func Text(name string, raw []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	text := lineEnds.Replace(string(decoded))
	for i, line := range strings.Split(text, "\n") {
		if err != nil || !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return nil, &Error{name, i + 1, errors.New("this is not UTF-8 text: save the file as UTF-8")}
		}
	}
	return []byte(text), nil
}
