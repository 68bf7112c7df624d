package load

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
)

// rebased returns the answers whose paths began at another folder than the project's,
// with paths that begin there.
func (f *files) rebased(spec specs.Spec) (questions.Answers, error) {
	changes := questions.Answers{}
	for key, answer := range spec.Given {
		name := key[strings.IndexByte(key, ':')+1:]
		if name != specs.KeySchema && name != specs.KeyKeySchema || f.From == nil || f.From(key) == "" {
			continue
		}
		refs := specs.SchemaRefs(answer)
		for i := range refs {
			file, err := f.rebase(refs[i].File, f.From(key), spec.Versioned())
			if err != nil {
				return nil, err
			}
			refs[i].File = file
			changes[key] = specs.SchemaAnswer(refs...)
		}
	}
	return changes, nil
}

func (f *files) rebase(file, from string, versioned bool) (string, error) {
	if _, isNew := f.New[file]; isNew {
		return file, nil
	}
	// A new project does not lean on the unedited starter of another, but gets its own.
	if there := (&files{Source: Source{Dir: from}}); f.Fresh && there.isStarter(file, versioned) {
		return file, f.addStarter(file, versioned)
	}
	full := filepath.FromSlash(file)
	if !filepath.IsAbs(full) {
		full = filepath.Join(from, full)
	}
	if relative, err := filepath.Rel(f.Dir, full); err == nil { // or else it is on another drive
		full = relative
	}
	if strings.Contains(full, ",") {
		return "", fmt.Errorf("the path from the project to its schema, %s, has a comma, which %s cannot hold: move the file", full, questions.AnswersFileName)
	}
	return filepath.ToSlash(full), nil
}

// isStarter reports whether a file holds the starter's deposit as kgen wrote it.
func (f *files) isStarter(file string, versioned bool) bool {
	starter := schemas.Starter(file, versioned)
	if starter == nil {
		return false
	}
	text, _, _ := f.find(file)
	return slices.Equal(text, starter)
}

// addStarter has the project get a starter schema, unless it has that already.
func (f *files) addStarter(file string, versioned bool) error {
	if _, _, err := f.find(file); isMissing(err) {
		f.New[file] = schemas.Starter(file, versioned)
	} else if !f.isStarter(file, versioned) {
		return fmt.Errorf("%s is where kgen would write a starter schema: name it with %s to use it, or move it away", file, questions.Flag(specs.KeySchema))
	}
	return nil
}

// starters returns the answers that give the starter's deposit to each topic that needs
// a schema and has none of the team's. An input has a file for each of its events.
func (f *files) starters(spec specs.Spec) (questions.Answers, error) {
	changes, service := questions.Answers{}, specs.Codec(spec.Resolved[specs.KeyCodec])
	// One answer can serve the whole service if no topic would inherit it by mistake.
	forAll := spec.Given[specs.KeySchema] == "" && !slices.ContainsFunc(spec.Topics(), func(topic string) bool { return spec.Format(topic).Codec != service })
	for _, topic := range spec.Topics() {
		format := spec.Format(topic)
		in, _ := spec.Input(topic)
		isTeams := func(ref specs.SchemaRef) bool { return !f.isStarter(ref.File, spec.Versioned()) }
		if !format.Codec.UsesRegistry() || slices.ContainsFunc(format.Schema, isTeams) || len(format.Schema) > 0 && len(in.Events) == 0 {
			continue
		}
		refs := starterRefs(in.Events, format.Codec)
		for _, ref := range refs {
			if err := f.addStarter(ref.File, spec.Versioned()); err != nil {
				return nil, err
			}
		}
		key := questions.InputKey(topic, specs.KeySchema)
		if forAll && len(in.Events) == 0 && spec.Given[key] == "" {
			key = specs.KeySchema
		}
		if !slices.Equal(refs, format.Schema) {
			changes[key] = specs.SchemaAnswer(refs...)
		}
	}
	return changes, nil
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// starterRefs names a file after each event, in the ASCII to which the languages keep their names.
func starterRefs(events []string, codec specs.Codec) (refs []specs.SchemaRef) {
	if len(events) == 0 {
		events = []string{"Deposit"}
	}
	taken := schemas.Names{}
	for i, event := range events {
		ascii := strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII {
				return -1
			}
			return r
		}, specs.GoName(event))
		name := strings.ToLower(wordStart.ReplaceAllString(ascii, "${1}_$2"))
		if name == "" || !unicode.IsLetter(rune(name[0])) {
			name = "event" + strconv.Itoa(i+1)
		}
		name = taken.Take(name)
		ref := specs.SchemaRef{File: schemas.StarterDir + "/" + name + codec.Extension()}
		if specs.GoName(name) != specs.GoName(event) {
			ref.Event = event
		}
		refs = append(refs, ref)
	}
	return refs
}
