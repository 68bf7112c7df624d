package wizard

import (
	"cmp"
	"path/filepath"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/profiles"
)

// AskPlace offers the package layout inside a module, and asks for a package's
// folder if dir is empty. It returns both with the answers added.
func (w *Wizard) AskPlace(dir string, given profiles.Answers) (string, profiles.Answers, error) {
	answers := given.With(nil)
	if _, err := w.catalog.Complete(answers.With(profiles.Answers{profiles.KeyEnvPrefix: ""})); err != nil {
		return "", nil, err
	}
	if _, outside := generator.FindHost(cmp.Or(dir, "internal")); outside == nil && given[profiles.KeyLayout] == "" && given[profiles.KeyModule] == "" {
		w.greet()
		q, _ := profiles.QuestionFor(profiles.KeyLayout)
		layout, err := w.console.choose(q.Prompt, q.Help, q.Choices, string(profiles.LayoutPackage))
		if err != nil {
			return "", nil, err
		}
		if layout != q.Default {
			answers[q.Key] = layout
		}
	}
	if dir != "" || profiles.Layout(answers[profiles.KeyLayout]) != profiles.LayoutPackage {
		return dir, answers, nil
	}
	w.greet()
	dir, err := w.console.enter("Folder of the package", "A new folder in the module. The package, its topic and its group are named after it.",
		filepath.Join("internal", cmp.Or(answers[profiles.KeyName], "events")), func(dir string) error {
			placed, err := generator.Place(dir, answers)
			if err == nil {
				_, err = w.catalog.Complete(placed)
			}
			return err
		})
	return dir, answers, err
}
