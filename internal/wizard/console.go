package wizard

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/AlecAivazis/survey/v2"
	"github.com/AlecAivazis/survey/v2/terminal"

	"github.com/kgen/kgen/internal/prose"
	"github.com/kgen/kgen/questions"
)

// choiceTemplate lays out a list in two columns, and fits 80 of them. It
// replaces survey's own, whose hint alone fills most of a line.
const choiceTemplate = `
{{- if .ShowHelp}}{{color "cyan"}}{{.Config.Icons.Help.Text}} {{.Help}}{{color "reset"}}{{"\n"}}{{end}}
{{- color .Config.Icons.Question.Format}}{{.Config.Icons.Question.Text}} {{color "reset"}}
{{- color "default+hb"}}{{.Message}}{{.FilterMessage}}{{color "reset"}}
{{- if .ShowAnswer}}{{color "cyan"}} {{.Answer}}{{color "reset"}}{{"\n"}}
{{- else}} {{color "cyan"}}[arrows, then Enter{{if not .ShowHelp}}; ? for help{{end}}]{{color "reset"}}{{"\n"}}
  {{- range $i, $entry := .PageEntries}}
    {{- if eq $i $.SelectedIndex}}{{color "cyan+b"}}> {{else}}{{color "default"}}  {{end}}
    {{- $entry.Value}}{{$.GetDescription $entry}}{{color "reset"}}{{"\n"}}
  {{- else}}  No choice matches what you typed; Backspace undoes it.{{"\n"}}
  {{- end}}
{{- end}}`

// console draws the prompts. It is the only user of survey, which is no longer
// maintained, so replacing that means rewriting this file alone.
type console struct {
	in  *keyboard
	out *os.File
}

func newConsole(in, out *os.File) console {
	survey.SelectQuestionTemplate = choiceTemplate
	survey.ErrorTemplate = `{{color "red"}}{{.Icon.Text}} {{.Error}}{{color "reset"}}{{"\n"}}`
	return console{newKeyboard(in), out}
}

func (c console) print(text string) { fmt.Fprint(c.out, text) }

func (c console) choose(prompt, help string, choices []questions.Choice, first string) (string, error) {
	values, width := make([]string, len(choices)), 0
	for i, choice := range choices {
		values[i], width = choice.Value, max(width, len(choice.Value))
	}
	var value string
	err := c.run(&survey.Select{
		Message: prompt,
		Help:    afterIcon(help),
		Options: values,
		Default: first,
		Description: func(value string, i int) string {
			return strings.Repeat(" ", width-len(value)+2) + choices[i].Summary
		},
	}, &value)
	return value, err
}

func (c console) enter(prompt, help, proposal string, check func(string) error) (string, error) {
	if !strings.HasSuffix(prompt, "?") {
		prompt += ":"
	}
	var value string
	err := c.run(&survey.Input{Message: prompt, Help: afterIcon(help), Default: proposal}, &value,
		survey.WithValidator(func(answer any) error {
			if err := check(fmt.Sprint(answer)); err != nil {
				return errors.New(afterIcon(err.Error()))
			}
			return nil
		}))
	return value, err
}

func (c console) confirm(prompt, help string, proposal bool) (bool, error) {
	var yes bool
	err := c.run(&survey.Confirm{Message: prompt, Help: afterIcon(help), Default: proposal}, &yes)
	return yes, err
}

func (c console) run(prompt survey.Prompt, answer any, options ...survey.AskOpt) error {
	// Survey draws a prompt before it turns off echo and signals, and a key
	// pressed in between would be printed, or kill kgen with the cursor hidden.
	mode := terminal.NewRuneReader(terminal.Stdio{In: c.in, Out: c.out})
	if err := mode.SetTermMode(); err != nil {
		return fmt.Errorf("cannot ask on this terminal (%w): give the answers as flags", err)
	}
	defer mode.RestoreTermMode() //nolint:errcheck // It fails only if the terminal is gone.

	_, isList := prompt.(*survey.Select)
	c.in.begin(!isList)
	options = append(options, survey.WithStdio(c.in, c.out, c.out),
		survey.WithIcons(func(icons *survey.IconSet) { icons.Help.Text = "i" }))
	err := survey.AskOne(prompt, answer, options...)
	if errors.Is(err, terminal.InterruptErr) || errors.Is(err, io.EOF) {
		return errCancelled
	}
	return err
}

// afterIcon wraps text that survey prints after an icon and a space.
func afterIcon(text string) string { return strings.TrimSpace(prose.Wrap("  ", text)) }
