package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// answerFlags are the flags that give answers: one for each question, --input, --output,
// --set, --var, --answers and --profiles.
type answerFlags struct {
	cmd     *cobra.Command
	file    string
	sets    []string
	vars    []string
	inputs  []string
	outputs []string
}

func addAnswerFlags(cmd *cobra.Command) *answerFlags {
	f := &answerFlags{cmd: cmd}
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, q := range specs.Form().Questions() {
		if q.List {
			flags.StringArray(q.Key, nil, usage(q))
		} else {
			flags.String(q.Key, "", usage(q))
		}
		if q.Key == specs.KeyProfile {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(q.Key, completeProfile))
			continue
		}
		if q.Key == specs.KeySchema || q.Key == specs.KeyKeySchema {
			cobra.CheckErr(cmd.MarkFlagFilename(q.Key, "avsc", "proto", "json"))
			continue
		}
		completeFlag(cmd, q.Key, completions(q), cobra.ShellCompDirectiveNoFileComp)
	}
	f.addTopicFlag(questions.InputFlag, &f.inputs, "topic", "orders:events=OrderPlaced,OrderCancelled", specs.Form().InputQuestions())
	f.addTopicFlag(questions.OutputFlag, &f.outputs, "output topic", "ledger:schema=entry.avsc", specs.Form().OutputQuestions())
	addProfilesFlag(cmd)
	f.addVarFlag()
	flags.StringArrayVar(&f.sets, "set", nil, "change a setting, as `KEY=VALUE`; kgen explain lists them")
	var keys []string
	for _, key := range specs.Form().SettingKeys() {
		keys = append(keys, key+"=")
	}
	completeFlag(cmd, "set", keys, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace)
	flags.StringVar(&f.file, "answers", "", "read answers from a `file` like kgen.yaml, or - for stdin; flags win")
	cmd.SetUsageTemplate(strings.ReplaceAll(cmd.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	return f
}

func (f *answerFlags) addTopicFlag(name string, values *[]string, kind, example string, own []questions.Question) {
	var keys []string
	for _, q := range own {
		keys = append(keys, q.Key)
	}
	f.cmd.Flags().StringArrayVar(values, name, nil,
		"give one "+kind+" an answer of its own, as `TOPIC:KEY=VALUE`, such as "+example+"; KEY is "+spelling.List(keys, "or"))
	completeFlag(f.cmd, name, nil, cobra.ShellCompDirectiveNoFileComp)
}

func usage(q questions.Question) string {
	text := q.Usage
	if len(q.Choices) > 0 {
		text += ": " + spelling.List(q.Values(), "or")
	}
	if q.Default != "" && len(q.Choices) != 1 {
		text += " (default: " + q.Default + ")"
	}
	return text
}

func completions(q questions.Question) []string {
	words := q.Examples
	for _, choice := range q.Choices {
		words = append(words, cobra.CompletionWithDesc(choice.Value, choice.Summary))
	}
	return words
}

func completeFlag(cmd *cobra.Command, name string, words []string, directive cobra.ShellCompDirective) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, directive)))
}

// read returns the file that --answers names, and its answers with the other
// flags laid over them.
func (f *answerFlags) read() (file questions.AnswersFile, answers questions.Answers, err error) {
	if f.cmd.Flags().Changed("answers") {
		if file, err = readAnswersFile(f.file, f.cmd.InOrStdin()); err != nil {
			return file, nil, err
		}
	}
	given, err := f.given()
	return file, file.Answers.With(given), err
}

// given returns the answers of the flags alone, without those of --answers.
func (f *answerFlags) given() (questions.Answers, error) {
	answers := questions.Answers{}
	for _, q := range specs.Form().Questions() {
		if flag := f.cmd.Flags().Lookup(q.Key); flag.Changed {
			if err := specs.Form().Set(answers, q.Key, answerOf(flag)); err != nil {
				return nil, fmt.Errorf("--%s: %w", q.Key, err)
			}
		}
	}
	for _, text := range f.inputs {
		if err := specs.Form().SetInput(answers, text); err != nil {
			return nil, fmt.Errorf("--%s: %w", questions.InputFlag, err)
		}
	}
	for _, text := range f.outputs {
		if err := specs.Form().SetOutput(answers, text); err != nil {
			return nil, fmt.Errorf("--%s: %w", questions.OutputFlag, err)
		}
	}
	for _, pair := range f.vars {
		if err := specs.Form().SetVar(answers, pair); err != nil {
			return nil, fmt.Errorf("--%s: %w", questions.VarFlag, err)
		}
	}
	for _, pair := range f.sets {
		setting := questions.Answers{}
		if err := specs.Form().SetPair(setting, pair); err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
		for key, value := range setting {
			if first, ok := answers[key]; ok && first != value {
				return nil, &repeatedError{"--set " + key, first, value}
			}
			answers[key] = value
		}
	}
	return answers, nil
}

// answerOf returns a flag's value as an answer. If one use of a repeated flag is
// empty, as an unset variable leaves it, so is the answer.
func answerOf(flag *pflag.Flag) string {
	list, ok := flag.Value.(pflag.SliceValue)
	if !ok {
		return flag.Value.String()
	}
	if slices.Contains(list.GetSlice(), "") {
		return ""
	}
	return questions.List(list.GetSlice()...)
}

// schemaFolders says where the paths in each answer begin, for a project in dir: those
// of the file that read returned at that file, and the others at the working folder.
func (f *answerFlags) schemaFolders(file questions.AnswersFile, dir string) func(key string) string {
	given, _ := f.given() // read has reported any error
	here, ofFile := generator.RealPath("."), generator.RealPath(filepath.Dir(f.file))
	if dir != "" && ofFile == generator.RealPath(dir) {
		ofFile = ""
	}
	return func(key string) string {
		if given[key] == "" && file.Answers[key] != "" {
			return ofFile
		}
		return here
	}
}

// team returns the catalog for the file that read returned.
func (f *answerFlags) team(file questions.AnswersFile) (generator.Team, error) {
	return findTeam(f.cmd, filepath.Dir(f.file), file.Profiles)
}

func readAnswersFile(path string, stdin io.Reader) (questions.AnswersFile, error) {
	name, r := standardInput, stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return questions.AnswersFile{}, fmt.Errorf("--answers: %w", err)
		}
		defer f.Close()
		name, r = path, f
	}
	file, err := specs.Form().ReadAnswers(r)
	if err != nil {
		return file, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}
