package event

import "strings"

// IsID reports whether text can name an event. What a producer writes for an id
// that it never set cannot: all of its events would look like one.
func IsID(text string) bool {
	switch strings.TrimSpace(text) {
	case "", "null", "NULL", "undefined", "None", "<nil>",
		"00000000-0000-0000-0000-000000000000",
		"00000000000000000000000000000000",
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00":
		return false
	}
	return true
}
