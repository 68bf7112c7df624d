package profiles

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// The names that a line can use beside the keys of answers and settings.
const (
	deadLetterPlaceholder = "dead-letter-topic"
	positionsPlaceholder  = "positions-topic"
	memoryPlaceholder     = "memory-limit"
	batchPlaceholder      = "batch-limit"
	idNamePlaceholder     = "id-name"
)

var placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

// A line is a sentence of the guarantee of the specs that meet a condition.
// In its text, ${KEY} stands for the value of an answer or a setting.
type line struct {
	When  Condition `yaml:"when"`
	Brief bool      `yaml:"brief"` // shown in summaries too
	Text  string    `yaml:"text"`
}

type clauses struct {
	Promises []line `yaml:"promises"`
	Limits   []line `yaml:"limits"`
}

// sharedGuarantee is the content of stores.yaml, sending.yaml and
// guarantee.yaml: the lines that follow from the answers, whatever the profile.
type sharedGuarantee struct {
	Version int `yaml:"version"`
	clauses `yaml:",inline"`
	Advice  []line `yaml:"advice"`
}

// add puts the lines of a file after those that g has.
func (g *sharedGuarantee) add(f fs.File) error {
	var more sharedGuarantee
	if err := decodeDocument(f, &more); err != nil {
		return err
	}
	g.clauses, g.Advice = g.then(more.clauses), slices.Concat(g.Advice, more.Advice)
	return checkLines(slices.Concat(more.Promises, more.Limits, more.Advice))
}

// apply fills the guarantee of s, whose settings are complete.
func (g *sharedGuarantee) apply(s *Spec, p Profile) {
	all := p.Guarantee.then(g.clauses)
	s.Guarantee.Promises, s.Brief.Promises = sentences(all.Promises, s)
	s.Guarantee.Limits, s.Brief.Limits = sentences(all.Limits, s)
	s.Advice, _ = sentences(g.Advice, s)
}

func (c clauses) then(next clauses) clauses {
	return clauses{slices.Concat(c.Promises, next.Promises), slices.Concat(c.Limits, next.Limits)}
}

func (c clauses) check() error { return checkLines(slices.Concat(c.Promises, c.Limits)) }

func checkLines(lines []line) error {
	known := append(allKeys(), deadLetterPlaceholder, positionsPlaceholder, memoryPlaceholder, batchPlaceholder, idNamePlaceholder)
	for _, l := range lines {
		for _, use := range placeholder.FindAllString(l.Text, -1) {
			if name := placeholderName(use); !slices.Contains(known, name) {
				return fmt.Errorf("guarantee: %w", spelling.Unknown("placeholder", name, known))
			}
		}
	}
	return nil
}

func placeholderName(use string) string { return use[len("${") : len(use)-len("}")] }

// sentences returns the text of the lines that hold for s, and of the brief
// ones among them.
func sentences(lines []line, s *Spec) (all, brief []string) {
	for _, l := range lines {
		if !l.When.holds(s) {
			continue
		}
		text := s.PrefixVariables(strings.TrimSpace(l.Text))
		if strings.Contains(text, "${") {
			text = placeholder.ReplaceAllStringFunc(text, s.valueOf)
		}
		all = append(all, text)
		if l.Brief {
			brief = append(brief, text)
		}
	}
	return all, brief
}

// valueOf returns the value of a placeholder, or the placeholder itself if it
// names something that does not apply to s.
func (s Spec) valueOf(use string) string {
	name := placeholderName(use)
	if name == deadLetterPlaceholder && s.DeadLetters() {
		return s.DeadLetterTopic
	}
	if name == positionsPlaceholder && s.PositionsTopic != "" {
		return s.PositionsTopic
	}
	if name == memoryPlaceholder {
		return formatSize(int64(s.MemoryLimit()))
	}
	if name == batchPlaceholder && s.Consumes() {
		return formatSize(int64(s.MaxBatchBytes()))
	}
	if name == idNamePlaceholder && s.IDName() != "" {
		return s.IDName()
	}
	if value, ok := s.Resolved[name]; ok {
		return value
	}
	for _, setting := range s.Applied {
		if setting.Key == name {
			return setting.Value
		}
	}
	return use
}
