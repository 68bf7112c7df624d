package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// profileVersion is the newest format of a profile or a policy that this kgen reads. Version 2
// adds vars, a file's omit and executable, and a policy's patterns and required profiles.
const profileVersion = 2

// Profile is a guarantee together with the answers and settings that keep it.
// One that extends no other is selected by its answers; one that does is a
// preset, and is chosen by name.
type Profile struct {
	Version int    `yaml:"version" json:"-"`
	Name    string `yaml:"name" json:"name"`
	Summary string `yaml:"summary" json:"summary"`
	Extends string `yaml:"extends" json:"extends,omitempty"`
	// Answers holds the values that the profile allows. Choosing it by name
	// implies each answer that has only one.
	Answers specs.Condition `yaml:"answers" json:"answers"`
	// Requires lists the answers that have no default under the profile.
	Requires  []string         `yaml:"requires" json:"requires,omitempty"`
	Settings  []override       `yaml:"settings" json:"-"`
	Guarantee specs.Lines      `yaml:"guarantee" json:"-"`
	Files     []specs.TeamFile `yaml:"files" json:"-"`
	Vars      []specs.TeamVar  `yaml:"vars" json:"vars,omitempty"` // in a catalog, with the policy's and its ancestors'
	// Team is whether it is a team's own, not built in.
	Team bool `yaml:"-" json:"team,omitempty"`

	Place yamldoc.Place `yaml:"-" json:"-"`

	ancestors []string
	vars      []variable
}

// An override gives a setting a value, for the specs that meet a condition.
type override struct {
	Key    string          `yaml:"key"`
	When   specs.Condition `yaml:"when"`
	Value  string          `yaml:"value"`
	Fixed  bool            `yaml:"fixed"` // --set cannot change it
	Reason string          `yaml:"reason"`

	Place yamldoc.Place `yaml:"-"`

	number int64
	source string
	team   bool
}

// decodeDocument reads a profile, or the data that all profiles share.
func decodeDocument(f fs.File, out any) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	doc, err := yamldoc.Parse(f)
	if err != nil {
		return err
	}
	if err := yamldoc.CheckVersion(doc.Content[0], profileVersion); err != nil {
		return err
	}
	return yamldoc.Decode(info.Name(), doc.Content[0], out)
}

// readProfile reads a profile whose name must differ from the others'.
func readProfile(f fs.File, others []Profile) (Profile, error) {
	var p Profile
	if err := decodeDocument(f, &p); err != nil {
		return Profile{}, err
	}
	if err := p.prepareName(others); err != nil {
		return Profile{}, p.Place.At("name", err)
	}
	for _, key := range slices.Sorted(maps.Keys(p.Answers)) {
		if q, _ := specs.Form().Question(key); len(q.Choices) == 0 {
			return Profile{}, p.Place.Of("answers").At(key, fmt.Errorf("answers: %s is not an answer with a fixed set of values", key))
		} else if key == specs.KeyLayout {
			return Profile{}, p.Place.Of("answers").At(key, errors.New("answers: a profile serves both layouts: remove layout, and give its files a when"))
		}
	}
	for i, written := range p.Requires {
		key, ok := spelling.Match(written, specs.Form().QuestionKeys())
		if !ok {
			return Profile{}, p.Place.At("requires", fmt.Errorf("requires: %w", spelling.Unknown("answer", written, specs.Form().QuestionKeys())))
		}
		p.Requires[i] = key
	}
	for i := range p.Settings {
		o := &p.Settings[i]
		if err := o.prepare(p.Name); err != nil {
			return Profile{}, err
		}
		if slices.ContainsFunc(p.Settings[:i], o.contradicts) {
			return Profile{}, o.Place.At("key", fmt.Errorf("settings: %s is given two values: keep one, or give each its own when", o.Key))
		}
	}
	return p, p.Guarantee.Check()
}

func (p *Profile) prepareName(others []Profile) (err error) {
	if p.Summary = strings.TrimSpace(p.Summary); p.Name == "" || p.Summary == "" {
		return errors.New("a profile needs a name and a summary")
	}
	if p.Name, err = specs.ParseProfileName(strings.TrimSpace(p.Name)); err != nil {
		return err
	}
	if _, err := find(others, p.Name); err == nil {
		return fmt.Errorf("another profile is named %s: rename one", p.Name)
	}
	if slices.Contains([]string{sourceDefault, sourceSet, sourcePolicy}, p.Name) {
		return fmt.Errorf("kgen's reports use the word %s for something else: rename the profile", p.Name)
	}
	return nil
}

// prepare checks an override that was just read, and parses its value.
func (o *override) prepare(source string) (err error) {
	if o.Key, err = specs.Form().SettingKey(o.Key); err != nil {
		return o.Place.At("key", err)
	}
	if o.Reason = strings.TrimSpace(o.Reason); o.Reason == "" {
		return o.Place.At("reason", fmt.Errorf("%s: add a reason, for kgen explain to show", o.Key))
	}
	f, _ := specs.FieldFor(o.Key)
	if o.number, err = f.Parse(strings.TrimSpace(o.Value)); err != nil {
		return o.Place.At("value", fmt.Errorf("%s: %w", o.Key, err))
	}
	o.source = source
	return nil
}

func (o *override) contradicts(other override) bool {
	return o.Key == other.Key && o.number != other.number && o.When.Same(other.When)
}

// over returns p with what it inherits from its parent.
func (p Profile) over(parent Profile) Profile {
	answers := specs.Condition{}
	maps.Copy(answers, parent.Answers)
	maps.Copy(answers, p.Answers)
	p.Answers = answers
	own := slices.DeleteFunc(slices.Clone(p.Requires), func(key string) bool { return slices.Contains(parent.Requires, key) })
	// An answer with only one value is implied.
	p.Requires = slices.DeleteFunc(slices.Concat(parent.Requires, own), func(key string) bool { return len(answers[key]) == 1 })
	p.ancestors = append([]string{parent.Name}, parent.ancestors...)
	p.Settings = slices.Concat(parent.Settings, p.Settings)
	p.Files = slices.Concat(parent.Files, p.Files)
	p.Guarantee = parent.Guarantee.Then(p.Guarantee)
	return p
}

// Example returns answers that choose the profile and give it what it needs.
func (p Profile) Example() questions.Answers {
	a := questions.Answers{specs.KeyProfile: p.Name}
	for _, key := range p.Requires {
		if a[key] == "" {
			a[key] = p.exampleOf(key)
		}
	}
	return a
}

func (p Profile) exampleOf(key string) string {
	if values := p.Answers[key]; len(values) > 0 {
		return values[0]
	}
	switch key {
	case specs.KeyDelay:
		return "30m"
	case specs.KeyModule:
		return exampleModule
	case specs.KeyName, specs.KeyTopic, specs.KeyOutputTopic, specs.KeyGroup:
		return "my-" + key
	}
	q, _ := specs.Form().Question(key)
	return q.Default
}

// holds reports whether o sets the value of the whole service. One that follows
// from an answer does so only if every input has that answer.
func (o *override) holds(s *specs.Spec) bool {
	if o.source == sourceDefault {
		return o.When.HoldsThroughout(s)
	}
	return o.When.Holds(s)
}
