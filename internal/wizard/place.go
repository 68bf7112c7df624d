package wizard

import (
	"cmp"
	"path/filepath"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// AskPlace offers the package layout inside a module, and asks for a package's
// folder if dir is empty. It returns both with the answers added.
func (w *Wizard) AskPlace(dir string, given questions.Answers) (string, questions.Answers, error) {
	answers := given.With(nil)
	if _, err := w.catalog.Complete(answers.With(questions.Answers{specs.KeyEnvPrefix: ""})); err != nil {
		return "", nil, err
	}
	if _, outside := generator.FindHost(cmp.Or(dir, "internal")); outside == nil && given[specs.KeyLayout] == "" && given[specs.KeyModule] == "" {
		w.greet()
		q, _ := specs.Form().Question(specs.KeyLayout)
		layout, err := w.console.choose(q.Prompt, q.Help, q.Choices, string(specs.LayoutPackage))
		if err != nil {
			return "", nil, err
		}
		if layout != q.Default {
			answers[q.Key] = layout
		}
	}
	if dir != "" || specs.Layout(answers[specs.KeyLayout]) != specs.LayoutPackage {
		return dir, answers, nil
	}
	w.greet()
	dir, err := w.console.enter("Folder of the package", "A new folder in the module. The package, its topic and its group are named after it.",
		filepath.Join("internal", cmp.Or(answers[specs.KeyName], "events")), func(dir string) error {
			placed, err := generator.Place(dir, answers)
			if err == nil {
				_, err = w.catalog.Complete(placed)
			}
			return err
		})
	return dir, answers, err
}
