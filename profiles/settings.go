package profiles

import (
	"fmt"
	"io/fs"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// The sources of a setting's value, beside a profile.
const (
	sourceDefault = "default"
	sourceSet     = "set"
)

// SettingInfo describes a setting, for the manual. Its bounds are empty where
// its values are not a range, and Only where it applies to every service.
type SettingInfo struct{ Key, Default, Min, Max, AtLeast, AtMostHalf, Only, Reason string }

// SettingInfos describes every setting.
func SettingInfos() (all []SettingInfo) {
	for _, d := range Builtin().defaults.Settings {
		all = append(all, SettingInfo{d.Key, d.Value, d.Min, d.Max, d.AtLeast, d.AtMostHalf, d.Only, d.Reason})
	}
	return all
}

// defaults is the content of defaults.yaml.
type defaults struct {
	Version  int          `yaml:"version"`
	Settings []definition `yaml:"settings"`
	// Overrides follow from the answers, whatever the profile.
	Overrides []override `yaml:"overrides"`
}

// A definition gives a setting its default and bounds. Its condition says
// which specs the setting applies to, and Only says the same in words.
type definition struct {
	override `yaml:",inline"`
	Only     string `yaml:"only"`
	Min      string `yaml:"min"`
	Max      string `yaml:"max"`
	// AtLeast names an earlier setting that this one cannot be below.
	AtLeast string `yaml:"at_least"`
	// AtMostHalf names an earlier duration that must be at least twice this one.
	AtMostHalf string `yaml:"at_most_half"`
	// OptIn leaves the setting out of a project while it has its default, which turns it off.
	OptIn bool `yaml:"opt_in"`

	field    specs.Field
	min, max int64
}

func (d *defaults) read(f fs.File) error {
	if err := decodeDocument(f, d); err != nil {
		return err
	}
	for i := range d.Settings {
		if err := d.Settings[i].prepare(); err != nil {
			return err
		}
	}
	for i := range d.Overrides {
		if err := d.Overrides[i].prepare(sourceDefault); err != nil {
			return err
		}
	}
	return nil
}

func (d *definition) prepare() (err error) {
	if err := d.override.prepare(sourceDefault); err != nil {
		return err
	}
	d.field, _ = specs.FieldFor(d.Key)
	if d.Min == "" && d.Max == "" {
		d.min, d.max = math.MinInt64, math.MaxInt64
		return nil
	}
	if d.min, err = d.field.Parse(d.Min); err != nil {
		return fmt.Errorf("%s: min: %w", d.Key, err)
	}
	if d.max, err = d.field.Parse(d.Max); err != nil {
		return fmt.Errorf("%s: max: %w", d.Key, err)
	}
	return nil
}

// apply fills every field of s.Settings, and lists in s.Applied those that apply.
func (d *defaults) apply(s *specs.Spec, p Profile, pol *policy) error {
	var applied []override
	numbers := make(map[string]int64, len(d.Settings))
	for i := range d.Settings {
		def := &d.Settings[i]
		chosen, err := d.choose(s, def, p, pol)
		if err == nil {
			chosen, err = def.applySet(s, chosen, numbers[def.AtLeast])
		}
		if err == nil && def.AtMostHalf != "" && def.When.Holds(s) {
			chosen, err = def.keepWithinHalf(chosen, numbers[def.AtMostHalf])
		}
		if err != nil {
			return err
		}
		numbers[def.Key] = chosen.number
		def.field.Store(&s.Settings, chosen.number)
		if !def.When.Holds(s) {
			continue
		}
		applied = append(applied, chosen)
		if !def.OptIn || chosen.number != def.number {
			s.Applied = append(s.Applied, specs.Setting{Key: def.Key, Value: def.field.Format(chosen.number), Reason: chosen.Reason, Source: chosen.source})
		}
	}
	// Only now, since a condition may be about a later setting.
	for _, chosen := range applied {
		if err := pol.check(s, chosen); err != nil {
			return err
		}
	}
	return nil
}

// choose returns a setting's value before --set. Each of these wins over those
// before it: the default, a built-in profile, what follows from an answer, the
// policy's default, a team's profile. Nothing changes a fixed one.
func (d *defaults) choose(s *specs.Spec, def *definition, p Profile, pol *policy) (override, error) {
	chosen, err := def.overlay(s, def.override, p.Settings, false)
	if err == nil {
		chosen, err = def.overlay(s, chosen, d.Overrides, false)
	}
	if err == nil && def.When.Holds(s) {
		if !chosen.Fixed {
			chosen = pol.adjust(s, chosen)
		}
		chosen, err = def.overlay(s, chosen, p.Settings, true)
	}
	if err != nil {
		return chosen, fmt.Errorf("profile %s: %w", p.Name, err)
	}
	return chosen, nil
}

// overlay applies those overrides that are a team's, or those that are not.
func (d *definition) overlay(s *specs.Spec, chosen override, overrides []override, team bool) (override, error) {
	for _, o := range overrides {
		if o.Key != d.Key || o.team != team || !o.holds(s) {
			continue
		}
		if chosen.Fixed && o.number != chosen.number {
			if team && !o.Fixed && chosen.source == sourceDefault {
				continue // such as a team's usual number of partitions, under total order
			}
			return chosen, d.refuseChange(chosen)
		}
		o.Fixed = o.Fixed || chosen.Fixed
		chosen = o
	}
	return chosen, nil
}

// applySet applies --set and the bounds to the value that the profile chose.
// Floor is the value of the setting that AtLeast names.
func (d *definition) applySet(s *specs.Spec, chosen override, floor int64) (override, error) {
	format := d.field.Format
	given, isGiven := s.Given[d.Key]
	if isGiven {
		n, err := d.field.Parse(given)
		switch {
		case err != nil:
			return chosen, err
		case !d.When.Holds(s):
			return chosen, specs.Refuse(questions.Answers{d.Key: ""}, "%s applies only to %s", d.Key, d.Only)
		case chosen.Fixed && n != chosen.number:
			return chosen, d.refuseChange(chosen)
		case n != chosen.number:
			chosen.Reason = fmt.Sprintf("Set in %s, in place of %s. %s", questions.AnswersFileName, format(chosen.number), chosen.Reason)
		}
		chosen.number, chosen.source = n, sourceSet
	}
	if nearest := min(max(chosen.number, d.min), d.max); nearest != chosen.number {
		return chosen, specs.Refuse(questions.Answers{d.Key: format(nearest)}, "%s must be from %s to %s", d.Key, d.Min, d.Max)
	}
	if d.AtLeast != "" && chosen.number < floor {
		if isGiven {
			return chosen, specs.Refuse(questions.Answers{d.Key: format(floor)}, "%s cannot be below %s, which is %s", d.Key, d.AtLeast, format(floor))
		}
		chosen.number = floor
		chosen.Reason = fmt.Sprintf("Raised to %s. %s", d.AtLeast, chosen.Reason)
	}
	return chosen, nil
}

// keepWithinHalf lowers a default that is over half of whole, the value of the
// setting that AtMostHalf names, and refuses such a value from --set.
func (d *definition) keepWithinHalf(chosen override, whole int64) (override, error) {
	format, half := d.field.Format, int64(time.Duration(whole/2).Truncate(time.Millisecond))
	switch {
	case chosen.number <= half:
		return chosen, nil
	case half < d.min:
		return chosen, specs.Refuse(questions.Answers{d.AtMostHalf: format(2 * d.min)},
			"%s must be at least twice %s, which cannot be below %s", d.AtMostHalf, d.Key, d.Min)
	case chosen.source == sourceSet || chosen.Fixed:
		return chosen, specs.Refuse(questions.Answers{d.Key: format(half)}, "%s cannot be above half of %s, which is %s", d.Key, d.AtMostHalf, format(whole))
	}
	chosen.number = half
	chosen.Reason = fmt.Sprintf("Lowered to half of %s. %s", d.AtMostHalf, chosen.Reason)
	return chosen, nil
}

func (d *definition) refuseChange(fixed override) *specs.Refusal {
	return specs.Refuse(questions.Answers{d.Key: ""}, "%s must be %s here: %s", d.Key, d.field.Format(fixed.number), clause(fixed.Reason))
}

// clause turns a sentence into the end of another. A name such as SRE or
// PagerDuty keeps its capital.
func clause(sentence string) string {
	sentence = strings.TrimSuffix(strings.TrimSpace(sentence), ".")
	first, size := utf8.DecodeRuneInString(sentence)
	if word, _, _ := strings.Cut(sentence[size:], " "); word != strings.ToLower(word) {
		return sentence
	}
	return string(unicode.ToLower(first)) + sentence[size:]
}
