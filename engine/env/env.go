// Package env reads settings from the environment, and reports every bad one at once.
// Call [Var] or [Secret] for each variable, and then [Reader.Err].
package env

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Reader overwrites defaults with the variables that are set and not blank.
type Reader struct {
	// Prefix comes before the name of every variable.
	Prefix string
	// Getenv, if set, takes the place of the process's environment.
	Getenv func(name string) string

	errs []error
}

func (r *Reader) get(name string) string {
	if r.Getenv != nil {
		return r.Getenv(r.Prefix + name)
	}
	return os.Getenv(r.Prefix + name)
}

// IsSet reports whether a variable has a value.
func (r *Reader) IsSet(name string) bool { return strings.TrimSpace(r.get(name)) != "" }

// Err returns the problems found so far, one to a line.
func (r *Reader) Err() error { return errors.Join(r.errs...) }

// Reject notes a problem with a variable, unless it is nil.
func (r *Reader) Reject(name string, problem error) {
	if problem != nil {
		r.errs = append(r.errs, fmt.Errorf("%s%s: %w", r.Prefix, name, problem))
	}
}

// Require notes a problem unless has is true: the variable is missing. The text want
// says what it should hold.
func (r *Reader) Require(name string, has bool, want string) {
	if !has {
		r.Reject(name, errors.New("required: want "+want))
	}
}

// Var reads a variable with parse, whose error says what was expected. The
// error repeats the value, unless that looks like a URL with a password.
func Var[T any](r *Reader, into *T, name string, parse func(string) (T, error)) {
	text := strings.TrimSpace(r.get(name))
	if text == "" {
		return
	}
	value, err := parse(text)
	switch {
	case err == nil:
		*into = value
	case strings.Contains(text, "@"):
		r.Reject(name, err)
	default:
		r.Reject(fmt.Sprintf("%s=%q", name, text), err)
	}
}

// Text accepts any value but one in quotes, which docker run --env-file and some
// other tools pass on as part of it.
func Text(s string) (string, error) {
	if len(s) >= 2 && s[0] == s[len(s)-1] && strings.ContainsRune(`"'`, rune(s[0])) {
		return "", errors.New("the quotes are part of the value: remove them")
	}
	return s, nil
}

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Name accepts the name of a topic, or of a group, which is part of some topics' names.
func Name(s string) (string, error) {
	if _, err := Text(s); err != nil {
		return "", err
	}
	if !namePattern.MatchString(s) || s == "." || s == ".." || strings.HasPrefix(s, "__") {
		return "", errors.New("want up to 249 of a-z, A-Z, 0-9, '.', '_' and '-', not only dots, and not beginning with __")
	}
	return s, nil
}

// List accepts values separated by commas.
func List(s string) ([]string, error) {
	var items []string
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		return nil, errors.New("want values separated by commas")
	}
	return items, nil
}

// Bool accepts true or false.
func Bool(s string) (bool, error) {
	b, err := strconv.ParseBool(s)
	if err != nil {
		return false, errors.New("want true or false")
	}
	return b, nil
}

// Int accepts a whole number from low to high.
func Int(low, high int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("want a whole number from %d to %d", low, high)
		}
		return n, nil
	}
}

// Duration accepts a duration from low to high.
func Duration(low, high time.Duration) func(string) (time.Duration, error) {
	return func(s string) (time.Duration, error) {
		d, err := ParseDuration(s)
		if err != nil || d < low || d > high {
			return 0, fmt.Errorf("want a duration with its unit, such as 30s, from %v to %v", low, high)
		}
		return d, nil
	}
}

// Level accepts a log level.
func Level(s string) (slog.Level, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(s)) != nil {
		return 0, errors.New("want debug, info, warn or error")
	}
	return level, nil
}
