package questions

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
)

// A var is a question that a team's policy or profile asks. A form knows only that its
// answer is text, and keeps it under a key such as vars.owner.
const (
	VarFlag = "var"
	VarsKey = "vars"

	varPrefix   = VarsKey + "."
	maxVarBytes = 1 << 10
)

// writtenVarName allows the spellings that spelling.Match takes for a var's name.
var writtenVarName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_ -]{0,62}$`)

// VarKey returns the key in Answers of the var with a name.
func VarKey(name string) string { return varPrefix + name }

// VarName undoes VarKey. It reports false for any other key, such as that of an
// answer of the topic vars.v1.
func VarName(key string) (name string, ok bool) {
	name, ok = strings.CutPrefix(key, varPrefix)
	return name, ok && !strings.Contains(name, ":")
}

// VarKeys returns, sorted, the keys of the vars in a.
func (a Answers) VarKeys() (keys []string) {
	for key := range a {
		if _, ok := VarName(key); ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Spelling returns key as a spells it. Only a var's key can differ, since a form
// cannot know its canonical spelling.
func (a Answers) Spelling(key string) string {
	if _, ok := VarName(key); ok {
		if written, ok := spelling.Match(key, a.VarKeys()); ok {
			return written
		}
	}
	return key
}

// Equal reports whether a and b have the same answers, however they spell their vars.
func (a Answers) Equal(b Answers) bool { return len(a) == len(b) && maps.Equal(a.With(b), a) }

// SetVar stores a var that is written as KEY=VALUE. It cannot be given two values.
func (f *Form) SetVar(a Answers, pair string) error {
	name, value, ok := strings.Cut(pair, "=")
	if !ok {
		return fmt.Errorf("%s is not KEY=VALUE, such as owner=payments", spelling.Quote(pair))
	}
	key, err := writtenVarKey(name)
	if err != nil {
		return err
	}
	key = a.Spelling(key)
	first := a[key]
	if err := f.Set(a, key, value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if first != "" && first != a[key] {
		return fmt.Errorf("%s is given twice, as %s and as %s, and takes one value: keep one", name, spelling.Quote(first), spelling.Quote(a[key]))
	}
	return nil
}

func writtenVarKey(name string) (string, error) {
	if name = strings.TrimSpace(name); !writtenVarName.MatchString(name) {
		return "", fmt.Errorf("%s cannot be a var's key: use up to 63 of a-z, A-Z, 0-9 and _, starting with a letter", spelling.Quote(name))
	}
	return VarKey(name), nil
}

// ParseVar checks the text of a var's value.
func ParseVar(value string) (string, error) {
	switch {
	case len(value) > maxVarBytes:
		return "", fmt.Errorf("the value is longer than the limit of %d bytes", maxVarBytes)
	case strings.ContainsRune(value, utf8.RuneError):
		return "", errors.New("the value is not UTF-8 text: give it as that")
	case strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
		return "", fmt.Errorf("%s has a control character, and only tabs and line feeds are allowed: remove it", spelling.Quote(value))
	}
	return value, nil
}

func (f *Form) readVars(file *AnswersFile, n *yaml.Node) error {
	if n.Kind != yaml.MappingNode && n.Tag != "!!null" {
		return yamldoc.At(n, errors.New(`vars: expected indented lines such as "owner: payments"`))
	}
	return f.readMapping(file, n, func(name string) (string, error) {
		key, err := writtenVarKey(name)
		return file.Answers.Spelling(key), err
	})
}

func (file AnswersFile) addVars(root *yaml.Node, answers Answers) {
	vars := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range answers.VarKeys() {
		name, _ := VarName(key)
		file.addAs(vars, file.Answers.Spelling(key), name, textNode(answers[key]))
		vars.Content[len(vars.Content)-2].Style = textNode(name).Style // a key such as "on" or "null"
	}
	if len(vars.Content) > 0 {
		file.add(root, VarsKey, vars)
	}
}
