package profiles

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// Answers maps the keys of questions and settings to values, as flags do:
//
//	Answers{"module": "example.com/orders", "semantics": "at-least-once", "consumer.workers": "8"}
type Answers map[string]string

// Set checks a value and stores it in its canonical spelling. The error does
// not repeat the key.
func (a Answers) Set(key, value string) error {
	var canonical func(string) (string, error)
	if q, ok := QuestionFor(key); ok {
		canonical = q.canonical
	} else if f, ok := fieldFor(key); ok {
		canonical = f.canonical
	} else {
		return spelling.Unknown("key", key, allKeys())
	}
	if value = strings.TrimSpace(value); value == "" {
		return errors.New("the value is empty: give one, or leave it out")
	}
	value, err := canonical(value)
	if err != nil {
		return err
	}
	a[key] = value
	return nil
}

// SetPair stores a setting that is written as KEY=VALUE.
func (a Answers) SetPair(pair string) error {
	written, value, ok := strings.Cut(pair, "=")
	if !ok {
		return fmt.Errorf("%s is not KEY=VALUE, such as consumer.workers=8", spelling.Quote(pair))
	}
	key, err := settingKey(written)
	if err != nil {
		return err
	}
	if err := a.Set(key, value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// With returns a copy of a with the changes made. An empty value removes its
// key.
func (a Answers) With(changes Answers) Answers {
	out := make(Answers, len(a)+len(changes))
	maps.Copy(out, a)
	for key, value := range changes {
		if out[key] = value; value == "" {
			delete(out, key)
		}
	}
	return out
}

// Flags returns the answers as flags with their values, such as "--role both".
// No canonical value needs quoting in a shell.
func (a Answers) Flags() []string {
	var flags []string
	for _, key := range allKeys() {
		if value := a[key]; value != "" {
			flags = append(flags, flagWith(key, value))
		}
	}
	return flags
}

func (a Answers) canonical() (Answers, error) {
	out := make(Answers, len(a))
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if err := out.Set(key, a[key]); err != nil {
			return nil, fmt.Errorf("%s: %w", flagFor(key), err)
		}
	}
	return out, nil
}

func isSetting(key string) bool { return strings.Contains(key, ".") }

func flagFor(key string) string {
	if isSetting(key) {
		return "--set " + key
	}
	return "--" + key
}

func flagWith(key, value string) string {
	if isSetting(key) {
		return flagFor(key) + "=" + value
	}
	return flagFor(key) + " " + value
}

func questionKeys() []string {
	keys := make([]string, len(questions))
	for i, q := range questions {
		keys[i] = q.Key
	}
	return keys
}

func allKeys() []string { return append(questionKeys(), SettingKeys()...) }

// Unset marks a key for removal by With. The key is as a person wrote it.
func (a Answers) Unset(written string) error {
	key, ok := spelling.Match(written, allKeys())
	if !ok {
		return spelling.Unknown("key", written, allKeys())
	}
	a[key] = ""
	return nil
}
