// Package wizard asks on a terminal for the answers that the flags left open.
package wizard

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// errCancelled is returned when the person leaves the wizard, or declines.
var errCancelled = errors.New("cancelled: nothing was written")

var errBlank = errors.New("this needs an answer: type one, or ? for help")

// The questions that are always asked, if they apply, and those that are
// asked on request.
var (
	essential = []string{
		specs.KeyRole, specs.KeySemantics, specs.KeyDedupe,
		specs.KeyOrdering, specs.KeyTopic, specs.KeyOutputTopic, specs.KeyOutbox, specs.KeyEnvPrefix,
	}
	advanced = []string{
		specs.KeyName, specs.KeyGroup, specs.KeyCodec, specs.KeyOnFailure, specs.KeyRetry,
		specs.KeyStart, specs.KeyDelay, specs.KeyBalancer,
		specs.KeyDedupeBy, specs.KeyHandler, specs.KeyOutbox, specs.KeySQLAPI, specs.KeySpool,
		specs.KeyPartitioner, specs.KeyKeyHash, specs.KeyCompression, specs.KeyIDFrom,
	}
)

// Wizard is a conversation on one terminal.
type Wizard struct {
	catalog *profiles.Catalog
	console console
	answers questions.Answers
	greeted bool
	// askedSchema is set once that question was put, since it may be left empty.
	askedSchema bool
}

// IsTerminal reports whether a person can be asked through in and out.
func IsTerminal(in, out *os.File) bool {
	return term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
}

// New returns a wizard that offers what catalog can generate.
func New(catalog *profiles.Catalog, in, out *os.File) *Wizard {
	return &Wizard{catalog: catalog, console: newConsole(in, out)}
}

// Ask asks for what given leaves open, and returns the spec. It offers only
// choices that can work, and asks nothing if none could.
func (w *Wizard) Ask(given questions.Answers) (specs.Spec, error) {
	w.answers = given.With(nil)
	if _, err := w.catalog.Complete(w.answers); err != nil {
		return specs.Spec{}, err
	}
	w.greet()
	for _, stage := range []func() error{w.askNames, w.askTeamProfile, w.askEssential, w.askAdvanced} {
		if err := stage(); err != nil {
			return specs.Spec{}, err
		}
	}
	return w.resolve(given)
}

func (w *Wizard) greet() {
	if !w.greeted {
		w.console.print("Answer a few questions to generate a Kafka service. Type ? for help.\n\n")
	}
	w.greeted = true
}

// resolve returns the spec without the answers that only accepted a default,
// so that those stay defaults in kgen.yaml and in the equivalent flags.
func (w *Wizard) resolve(given questions.Answers) (specs.Spec, error) {
	spec, err := w.catalog.Resolve(w.answers)
	if err != nil {
		return specs.Spec{}, err
	}
	for _, key := range specs.Form().KeysIn(w.answers) {
		if given[key] != "" {
			continue
		}
		shorter, err := w.catalog.Resolve(spec.Given.With(questions.Answers{key: ""}))
		if err == nil && maps.Equal(shorter.Resolved, spec.Resolved) {
			spec = shorter
		}
	}
	return spec, nil
}

// askNames asks for the module, and for a name if the module cannot give one that will do.
func (w *Wizard) askNames() error {
	if err := w.ask(specs.KeyModule); err != nil {
		return err
	}
	spec, err := w.catalog.Complete(w.answers)
	if err != nil || spec.Given[specs.KeyName] == "" && w.catalog.CheckName(specs.KeyName, spec.Name) == nil {
		return err
	}
	return w.ask(specs.KeyName)
}

func (w *Wizard) askEssential() error {
	if err := w.ask(essential...); err != nil {
		return err
	}
	// A preset may need an answer that is otherwise an advanced one.
	_, err := w.catalog.Preview(w.answers)
	if err := w.ask(specs.Missing(err)...); err != nil {
		return err
	}
	for _, stage := range []func() error{w.askRefusedDefaults, w.askSchema, w.askVars} {
		if err := stage(); err != nil {
			return err
		}
	}
	spec, err := w.catalog.Resolve(w.answers)
	if err != nil || len(spec.Inputs) == 1 {
		return err
	}
	return w.askEventTypes(spec)
}

func (w *Wizard) askAdvanced() error {
	spec, err := w.catalog.Resolve(w.answers)
	if err != nil {
		return err
	}
	open := slices.DeleteFunc(slices.Clone(advanced), func(key string) bool {
		q, _ := specs.Form().Question(key)
		return w.answers[key] != "" || spec.Resolved[key] == "" || len(w.catalog.Possible(q, w.answers)) == 1
	})
	offersOutputs := spec.Role == specs.RoleConsumer && !spec.CanSend()
	offersTypes := spec.Consumes() && !spec.Routed()
	if offersOutputs {
		open = append(open, specs.KeyOutputTopic)
	}
	if offersTypes {
		open = append(open, specs.KeyEvents)
	}
	if len(spec.Inputs) > 1 {
		open = append(open, "each topic's own answers")
	}
	if len(open) == 0 {
		return nil
	}
	yes, err := w.console.confirm("Change the advanced options?", "They are: "+strings.Join(open, ", ")+". The defaults suit most services.", false)
	if err != nil || !yes {
		return err
	}
	if offersOutputs {
		q, _ := specs.Form().Question(specs.KeyOutputTopic)
		if err := w.put(specs.Reword(q, spec), ""); err != nil {
			return err
		}
	}
	if err := w.ask(advanced...); err != nil {
		return err
	}
	if err := w.askRefusedDefaults(); err != nil {
		return err
	}
	if spec, err = w.catalog.Resolve(w.answers); err != nil {
		return err
	}
	switch {
	case offersTypes:
		return w.askEventTypes(spec)
	case len(spec.Inputs) > 1:
		return w.askOverrides(spec)
	}
	return nil
}

// ask asks each question that is open and applies to the answers so far.
func (w *Wizard) ask(keys ...string) error {
	for _, key := range keys {
		spec, err := w.catalog.Complete(w.answers)
		if err != nil {
			return err
		}
		q, _ := specs.Form().Question(key)
		proposal := spec.Resolved[key]
		// An outbox that is ruled out stays open, since a consumer may yet get outputs.
		if w.answers[key] != "" || proposal == "" || key == specs.KeyDeadLetterTopic || key == specs.KeyOutbox && w.isForced(q, proposal) {
			continue
		}
		if key == specs.KeyModule {
			proposal = ""
		}
		if w.catalog.NameRule(key) != "" && (proposal == "" || w.catalog.CheckName(key, proposal) != nil) {
			err = w.askName(specs.Reword(q, spec))
		} else {
			err = w.put(specs.Reword(q, spec), proposal)
		}
		if err != nil {
			return err
		}
		if key == specs.KeyCodec {
			if err := w.askSchema(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Wizard) isForced(q questions.Question, value string) bool {
	choices := w.catalog.Possible(q, w.answers)
	return len(choices) == 1 && choices[0].Value == value
}

// put asks q and records the answer. A list that has no proposal may be left empty.
func (w *Wizard) put(q questions.Question, proposal string) (err error) {
	var value string
	if len(q.Choices) > 0 {
		value, err = w.choose(q, proposal)
	} else {
		value, err = w.enter(q, proposal)
	}
	if err != nil || strings.TrimSpace(value) == "" {
		return err
	}
	return specs.Form().Set(w.answers, q.Key, value)
}

// choose offers the possible choices of q, starting at the proposal.
func (w *Wizard) choose(q questions.Question, proposal string) (string, error) {
	choices := w.catalog.Possible(q, w.answers)
	if len(choices) == 1 {
		return choices[0].Value, nil
	}
	return w.console.choose(q.Prompt, q.Help, choices, proposal)
}

// enter asks for free text until it is valid.
func (w *Wizard) enter(q questions.Question, proposal string) (string, error) {
	optional := q.List && proposal == ""
	if optional {
		q.Prompt += " (optional)"
	}
	return w.console.enter(q.Prompt, q.Help, proposal, func(value string) error {
		if optional && strings.TrimSpace(value) == "" {
			return nil
		}
		return w.check(q, value)
	})
}

// check refuses free text that cannot work with the answers so far.
func (w *Wizard) check(q questions.Question, value string) error {
	if strings.TrimSpace(value) == "" {
		return errBlank
	}
	trial := w.answers.With(nil)
	if err := specs.Form().Set(trial, q.Key, value); err != nil {
		return err
	}
	if err := checkSchemaFiles(q.Key, trial[q.Key]); err != nil {
		return err
	}
	if err := w.catalog.CheckName(q.Key, trial[q.Key]); err != nil {
		return err
	}
	_, err := w.catalog.Complete(trial)
	return withoutCure(err)
}

// withoutCure drops the flags that a refusal proposes.
func withoutCure(err error) error {
	if refusal, ok := errors.AsType[*specs.Refusal](err); ok {
		return errors.New(refusal.Reason)
	}
	return err
}

// Confirm shows the profile and the heart of its guarantee, and asks whether
// to write the project to dir. A dry run is not asked.
func (w *Wizard) Confirm(spec specs.Spec, dir string, dryRun bool) error {
	summary := fmt.Sprintf("\nProfile: %s\n\nIt promises:\n%sIts main limits:\n%s\n", spec.Profile,
		prose.Bullets("  + ", spec.Brief.Promises), prose.Bullets("  - ", spec.Brief.Limits))
	w.console.print(strings.ReplaceAll(summary, "`", ""))
	if dryRun {
		return nil
	}
	yes, err := w.console.confirm("Write the project to "+dir+"?", "Nothing that is there is lost. The project's GUARANTEES.md will have the whole guarantee.", true)
	if err == nil && !yes {
		return errCancelled
	}
	w.console.print("\n")
	return err
}
