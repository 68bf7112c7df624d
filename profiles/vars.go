package profiles

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

const (
	maxVars = 64 // in one file
	// varKeyPattern is what a template can write after ".Vars.".
	varKeyPattern = `^[a-zA-Z][a-zA-Z0-9_]{0,62}$`
)

var varKey = regexp.MustCompile(varKeyPattern)

// A variable is a var with what it inherits.
type variable struct {
	specs.TeamVar
	patterns []varPattern // of every declaration
}

type varPattern struct {
	written string
	whole   *regexp.Regexp
}

// declare returns inherited with the vars of one file. One that is declared again may get
// another summary and default, but only fewer values.
func declare(inherited []variable, written []specs.TeamVar) ([]variable, error) {
	if len(written) > maxVars {
		return nil, written[maxVars].Place.InFile("key", fmt.Errorf("vars: more than the limit of %d", maxVars))
	}
	all := slices.Clone(inherited)
	for i, w := range written {
		w.Key = strings.TrimSpace(w.Key)
		at := indexOfVar(all, w.Key)
		switch {
		case !varKey.MatchString(w.Key):
			return nil, w.Place.InFile("key", fmt.Errorf("vars: a template could not write .Vars.KEY for the key %s: use up to 63 of a-z, A-Z, 0-9 and _, starting with a letter", spelling.Quote(w.Key)))
		case at < 0:
			at, all = len(all), append(all, variable{})
		case slices.ContainsFunc(written[:i], func(earlier specs.TeamVar) bool { return earlier.Place == all[at].Place }):
			return nil, w.Place.InFile("key", fmt.Errorf("vars: %s is given twice: keep one", w.Key))
		case all[at].Key != w.Key:
			return nil, w.Place.InFile("key", fmt.Errorf("vars: %s is %s in %s: spell them alike", w.Key, all[at].Key, all[at].Place.Where("key")))
		}
		if key, err := all[at].narrow(w); err != nil {
			return nil, w.Place.InFile(key, fmt.Errorf("vars: %s: %w", w.Key, err))
		}
	}
	return all, nil
}

func indexOfVar(vars []variable, written string) int {
	name, _ := spelling.Match(written, namesOf(vars))
	return slices.IndexFunc(vars, func(v variable) bool { return v.Key == name })
}

func namesOf(vars []variable) (names []string) {
	for _, v := range vars {
		names = append(names, v.Key)
	}
	return names
}

// narrow lays a declaration over v. With an error, it returns the key that is at fault.
func (v *variable) narrow(w specs.TeamVar) (key string, err error) {
	v.Key, v.Summary, v.Place = w.Key, strings.Join(strings.Fields(w.Summary), " "), w.Place
	if v.Summary == "" {
		return "summary", errors.New("add a summary, for the wizard to ask with")
	}
	if w.Pattern != "" {
		whole, err := wholePattern(norm.NFC.String(w.Pattern))
		if err != nil {
			return "pattern", err
		}
		v.Pattern, v.patterns = w.Pattern, append(slices.Clone(v.patterns), varPattern{w.Pattern, whole})
	}
	var allowed []string
	for _, value := range w.Allowed {
		if value, err = v.canonical(strings.TrimSpace(value)); err != nil {
			return "allowed", fmt.Errorf("allowed: %w", err)
		}
		allowed = append(allowed, value)
	}
	if len(allowed) == 0 && len(v.Allowed) > 0 {
		allowed = slices.DeleteFunc(slices.Clone(v.Allowed), func(value string) bool { return v.match(value) != nil })
		if len(allowed) == 0 {
			return "pattern", errors.New("the pattern matches none of the values that the var inherits")
		}
	}
	v.Allowed = allowed
	if w.Default != nil {
		v.Default = new(strings.TrimSpace(*w.Default))
	}
	return "default", v.checkDefault(w.Default == nil)
}

// checkDefault accepts an empty default whatever the var allows: that makes it optional.
func (v *variable) checkDefault(inherited bool) error {
	if v.Default == nil || *v.Default == "" {
		return nil
	}
	value, err := v.canonical(*v.Default)
	if err != nil && inherited {
		return fmt.Errorf("add a default, since the one that it inherits does not fit: %w", err)
	} else if err != nil {
		return fmt.Errorf("default: %w", err)
	}
	v.Default = &value
	return nil
}

// canonical checks a value, and returns it as the list of allowed ones has it. Only case
// and the encoding of accents are forgiven there, since 1-10 is not 110.
func (v *variable) canonical(value string) (string, error) {
	if value == "" {
		return "", errors.New(`a value is empty: remove it, and write default: "" if the var is optional`)
	} else if _, err := questions.ParseVar(value); err != nil {
		return "", err
	}
	if len(v.Allowed) > 0 && !slices.Contains(v.Allowed, value) {
		i := slices.IndexFunc(v.Allowed, func(allowed string) bool { return strings.EqualFold(norm.NFC.String(allowed), norm.NFC.String(value)) })
		if i < 0 {
			return "", fmt.Errorf("%s is not allowed: use %s", spelling.Quote(value), spelling.List(v.Allowed, "or"))
		}
		value = v.Allowed[i]
	}
	return value, v.match(value)
}

func (v *variable) match(value string) error {
	for _, p := range v.patterns {
		if !p.whole.MatchString(norm.NFC.String(value)) {
			return fmt.Errorf("%s is not allowed: all of it must match %s", spelling.Quote(value), p.written)
		}
	}
	return nil
}

// varsOf returns the vars of a service that names a profile, or none.
func (c *Catalog) varsOf(named Profile) []variable {
	if named.Team {
		return named.vars
	}
	return c.policy.vars
}

// allVars returns the vars of the policy and of every profile, each key once.
func (c *Catalog) allVars() []variable {
	all := slices.Clone(c.policy.vars)
	for _, p := range c.profiles {
		for _, v := range p.vars {
			if !slices.Contains(namesOf(all), v.Key) {
				all = append(all, v)
			}
		}
	}
	return all
}

// Vars returns the vars that a service with the named profile has. Without a
// name, it returns those of every profile.
func (c *Catalog) Vars(profile string) []specs.TeamVar {
	if named, err := c.Profile(profile); err == nil {
		return declarations(c.varsOf(named))
	}
	return declarations(c.allVars())
}

func declarations(vars []variable) (all []specs.TeamVar) {
	for _, v := range vars {
		all = append(all, v.TeamVar)
	}
	return all
}

// applyVars gives s the value of each var that is given or has a default.
func (c *Catalog) applyVars(s *specs.Spec, named Profile) error {
	vars := c.varsOf(named)
	for _, key := range s.Given.VarKeys() {
		if name, _ := questions.VarName(key); indexOfVar(vars, name) < 0 {
			return c.unknownVar(name, vars)
		}
	}
	if len(vars) == 0 {
		return nil
	}
	s.Given, s.TeamVars, s.Vars = s.Given.With(nil), declarations(vars), map[string]string{}
	for _, v := range vars {
		key := v.AnswerKey()
		written := s.Given.Spelling(key)
		if given := s.Given[written]; given != "" {
			value, err := v.canonical(given)
			if err != nil {
				return v.refuse(err)
			}
			delete(s.Given, written)
			s.Given[key], s.Vars[v.Key] = given, value
		} else if v.Default != nil {
			s.Vars[v.Key] = *v.Default
		}
		if value := s.Vars[v.Key]; value != "" {
			s.Resolved[key] = value
		}
	}
	return nil
}

// A VarError is the error for a value that a var does not allow.
type VarError struct {
	Cause error
	cure  string
}

func (e *VarError) Error() string { return e.cure }

func (v *variable) refuse(cause error) error {
	cure := fmt.Sprintf("the var %s (%s): %v\nGive another value with %s", v.Key, clause(v.Summary), cause, questions.FlagWith(v.AnswerKey(), "VALUE"))
	if v.Default != nil {
		cure += fmt.Sprintf(", or take the default, %s, by leaving it out (kgen regen --unset %s)", spelling.Quote(*v.Default), v.AnswerKey())
	}
	return &VarError{cause, cure}
}

func (c *Catalog) unknownVar(name string, known []variable) error {
	var owners []string
	for _, p := range c.profiles {
		if indexOfVar(p.vars, name) >= 0 {
			owners = append(owners, p.Name)
		}
	}
	if len(owners) > 0 {
		return fmt.Errorf("the var %s is only for %s: name that, or leave the var out", name, questions.FlagWith(specs.KeyProfile, spelling.List(owners, "or")))
	}
	if _, near := spelling.Nearest(name, namesOf(c.allVars())); near {
		known = c.allVars()
	}
	if len(known) == 0 {
		return fmt.Errorf("unknown var %s: no policy or profile of this service has vars, so leave it out, or name your team's with --profiles", spelling.Quote(name))
	}
	return spelling.Unknown("var", name, namesOf(known))
}

// checkMissingVars names all the vars that have no value at once.
func checkMissingVars(s *specs.Spec) *specs.Refusal {
	var keys, lines []string
	for _, v := range s.TeamVars {
		if _, ok := s.Vars[v.Key]; ok {
			continue
		}
		line := "\n  " + questions.FlagWith(v.AnswerKey(), "VALUE") + "  " + v.Summary
		if len(v.Allowed) > 0 {
			line += " (" + spelling.List(v.Allowed, "or") + ")"
		} else if v.Pattern != "" {
			line += " (matching " + v.Pattern + ")"
		}
		keys, lines = append(keys, v.AnswerKey()), append(lines, line)
	}
	if len(keys) == 0 {
		return nil
	}
	return &specs.Refusal{Missing: keys, Reason: fmt.Sprintf("missing what your team's profiles ask for: add these flags, or their keys under %q in %s%s",
		questions.VarsKey+":", questions.AnswersFileName, strings.Join(lines, ""))}
}

// amendVars drops the recorded vars that the service had, and is no longer asked. An attempt
// to unset one that nothing knows stays in answers with no value, for Resolve to refuse.
func (c *Catalog) amendVars(answers, recorded, changes, before questions.Answers, named Profile) {
	for _, key := range recorded.VarKeys() {
		name, _ := questions.VarName(key)
		if indexOfVar(c.varsOf(named), name) < 0 && before[before.Spelling(key)] != "" && changes[changes.Spelling(key)] == "" {
			delete(answers, key)
		}
	}
	for _, key := range changes.VarKeys() {
		if name, _ := questions.VarName(key); changes[key] == "" && recorded[recorded.Spelling(key)] == "" && indexOfVar(c.allVars(), name) < 0 {
			answers[key] = ""
		}
	}
}

// SampleVars returns a value for each var of a profile that has no default, so
// that its templates can be tried.
func (c *Catalog) SampleVars(p Profile) (questions.Answers, error) {
	samples := questions.Answers{}
	for _, v := range c.varsOf(p) {
		if v.Default != nil {
			continue
		}
		candidates := append(slices.Clone(v.Allowed), "example")
		for _, p := range v.patterns {
			candidates = append(candidates, strings.TrimSpace(sampleOf(p.written)))
		}
		i := slices.IndexFunc(candidates, func(value string) bool {
			_, err := v.canonical(value)
			return err == nil
		})
		if i < 0 {
			return nil, v.Place.InFile("pattern", fmt.Errorf("vars: %s: kgen finds no value that matches this and any inherited pattern: simplify it, or give the var a default or allowed values", v.Key))
		}
		samples[v.AnswerKey()] = candidates[i]
	}
	return samples, nil
}
