package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// repeatedError is the error for two different values where one is taken.
type repeatedError struct{ flag, first, second string }

func (e *repeatedError) Error() string {
	return fmt.Sprintf("%s is given twice, as %s and as %s, and takes one value: keep one", e.flag, spelling.Quote(e.first), spelling.Quote(e.second))
}

// refuseRepeats makes every flag of cmd and its subcommands that is not a list
// refuse a second, different value. The parser would keep the last in silence.
func refuseRepeats(cmd *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		flags.VisitAll(func(f *pflag.Flag) {
			if _, isList := f.Value.(pflag.SliceValue); !isList {
				f.Value = &singleValue{Value: f.Value, name: f.Name}
			}
		})
	}
	for _, sub := range cmd.Commands() {
		refuseRepeats(sub)
	}
}

type singleValue struct {
	pflag.Value
	name  string
	given bool
}

func (v *singleValue) Set(text string) error {
	first := v.String()
	if err := v.Value.Set(text); err != nil {
		return err
	}
	if v.given && v.meaning(first) != v.meaning(v.String()) {
		return &repeatedError{"--" + v.name, first, v.String()}
	}
	v.given = true
	return nil
}

// meaning returns the usual spelling of an answer, and any other value as it is.
func (v *singleValue) meaning(text string) string {
	if answers := (questions.Answers{}); specs.Form().Set(answers, v.name, text) == nil {
		return answers[v.name]
	}
	return text
}
