package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/kgen/kgen/asyncapi"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// documentFlags are --asyncapi and --param.
type documentFlags struct {
	cmd    *cobra.Command
	file   string
	params []string
}

func addDocumentFlags(cmd *cobra.Command) *documentFlags {
	f := &documentFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.file, "asyncapi", "", "take the topics, events and schemas from an AsyncAPI `file`, or - for stdin; flags win")
	cobra.CheckErr(cmd.MarkFlagFilename("asyncapi", "yaml", "yml", "json"))
	cmd.Flags().StringArrayVar(&f.params, "param", nil, "give a parameter of an AsyncAPI address its value, or a channel its topic, as `NAME=VALUE`")
	completeFlag(cmd, "param", nil, cobra.ShellCompDirectiveNoFileComp)
	return f
}

// read returns the document's answers, with the given ones laid over them. Without
// --asyncapi, it has only those.
func (f *documentFlags) read(given questions.Answers) (asyncapi.Import, error) {
	switch {
	case !f.cmd.Flags().Changed("asyncapi") && len(f.params) > 0:
		return asyncapi.Import{}, errors.New("--param is for the addresses of an AsyncAPI document: name one with --asyncapi, or leave it out")
	case !f.cmd.Flags().Changed("asyncapi"):
		return asyncapi.Import{Answers: given}, nil
	case f.file == "":
		return asyncapi.Import{}, errors.New("--asyncapi: the value is empty: name a file, or leave it out")
	case f.file == "-" && f.cmd.Flags().Lookup("answers").Value.String() == "-":
		return asyncapi.Import{}, errors.New("--asyncapi and --answers cannot both read standard input: name a file for one")
	}
	req := asyncapi.Request{Path: f.file, ReadFile: f.readFile, Params: map[string]string{}, Given: given}
	if f.file == "-" {
		req.Path = standardInput
	}
	for _, pair := range f.params {
		name, value, _ := strings.Cut(pair, "=")
		if name == "" || value == "" {
			return asyncapi.Import{}, fmt.Errorf("--param: %s is not NAME=VALUE, such as env=prod", spelling.Quote(pair))
		}
		if first, ok := req.Params[name]; ok && first != value {
			return asyncapi.Import{}, &repeatedError{"--param " + name, first, value}
		}
		req.Params[name] = value
	}
	imported, err := asyncapi.Read(req)
	for _, note := range imported.Notes {
		f.cmd.PrintErrln("kgen:", note)
	}
	return imported, err
}

const standardInput = "standard input"

func (f *documentFlags) readFile(path string) ([]byte, error) {
	in := f.cmd.InOrStdin()
	if path != standardInput || f.file != "-" {
		// The document may be a pipe. Opening one that it refers to could wait for ever.
		if info, err := os.Stat(path); err == nil && (info.IsDir() || path != f.file && !info.Mode().IsRegular()) {
			return nil, fmt.Errorf("%s is not a plain file: name a YAML or JSON file", path)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	return io.ReadAll(io.LimitReader(in, asyncapi.MaxBytes+1))
}

// words returns the flags as they were given, ready for a shell.
func (f *documentFlags) words() (words []string) {
	if f.file != "" {
		words = append(words, "--asyncapi "+shellquote.Join(f.file))
	}
	for _, pair := range f.params {
		words = append(words, "--param "+shellquote.Join(pair))
	}
	return words
}

// withoutImported returns answers without those that only the document gave.
func withoutImported(answers, given questions.Answers, imported asyncapi.Import) questions.Answers {
	typed := maps.Clone(answers)
	for key := range imported.Answers {
		if given[key] == "" && answers[key] == imported.Answers[key] {
			delete(typed, key)
		}
	}
	return typed
}
