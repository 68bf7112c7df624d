package strictjson

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// SetNumber stores a number from [jsontree.Parse] in a Go integer or float that can hold it. An
// integer may be written as 1.0 or 1e2. A float holds a number if it prints as that number.
func SetNumber(into reflect.Value, n json.Number) error {
	text, t := string(n), into.Type()
	if into.CanFloat() {
		f, err := strconv.ParseFloat(text, t.Bits())
		printed := strconv.FormatFloat(f, 'g', -1, t.Bits())
		if err != nil || printed != text && jsontree.Exact(json.Number(printed)).Cmp(jsontree.Exact(n)) != 0 {
			return fmt.Errorf("a %s would change %s to %s", t.Kind(), jsontree.Brief(n), printed)
		}
		into.SetFloat(f)
		return nil
	}
	if strings.ContainsAny(text, ".eE") || text == "-0" {
		r := jsontree.Exact(n)
		if !r.IsInt() {
			return fmt.Errorf("got %s, want an integer", jsontree.Brief(n))
		}
		text = r.RatString()
	}
	if into.CanInt() {
		if i, err := strconv.ParseInt(text, 10, t.Bits()); err == nil {
			into.SetInt(i)
			return nil
		}
	} else if u, err := strconv.ParseUint(text, 10, t.Bits()); err == nil {
		into.SetUint(u)
		return nil
	}
	return fmt.Errorf("%s is outside the range of %s", jsontree.Brief(n), t.Kind())
}

// dateTime is RFC 3339's syntax, which time.Parse does not insist on. Its groups are the
// seconds, and the digits after the nanoseconds.
var dateTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:(\d\d)(?:\.\d{1,9}(\d*))?(?:[Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d)$`)

// ParseTime reads a date-time that a time.Time can hold.
func ParseTime(text string) (time.Time, error) {
	t, err := time.ParseInLocation(time.RFC3339, strings.ToUpper(text), time.UTC)
	// In UTC, Parse is lax only about an hour of one digit, a comma and a long fraction.
	if err == nil && text[len(text)-1] == 'Z' && text[13] == ':' && text[19] != ',' && len(text) <= len("2006-01-02T15:04:05.999999999Z") {
		return t, nil
	}
	switch match := dateTime.FindStringSubmatch(text); {
	case match != nil && match[1] == "60":
		return t, fmt.Errorf("%s is a leap second, which a time.Time can't hold", jsontree.Brief(text))
	case match == nil || err != nil:
		return t, fmt.Errorf("got %s, want a date-time such as 2006-01-02T15:04:05Z", jsontree.Brief(text))
	case strings.Trim(match[2], "0") != "":
		return t, fmt.Errorf("%s is finer than the nanoseconds of a time.Time", jsontree.Brief(text))
	}
	return t, nil
}

func formatTime(t time.Time) (string, error) {
	// RFC 3339 has no seconds in an offset, and dropping them would move the instant.
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	text, err := t.MarshalText()
	return string(text), err
}
