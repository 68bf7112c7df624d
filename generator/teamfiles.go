package generator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"text/template"
	"time"

	"github.com/kgen/kgen/explain"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// The limits on running a team's template.
const (
	maxRenderedBytes = 1 << 20
	maxRenderTime    = 3 * time.Second
)

var errTooLong = fmt.Errorf("its output passes the limit of %d MiB", maxRenderedBytes>>20)

// withTeamFiles returns files with those of the team's profile and policy.
func withTeamFiles(spec specs.Spec, files Files) (Files, error) {
	placed, err := placeTeamFiles(spec, files)
	if err != nil {
		return nil, err
	}
	for _, f := range placed {
		if f.Omit {
			files, err = without(spec, files, f)
		} else {
			files, err = withTeamFile(spec, files, f)
		}
		if err != nil {
			return nil, teamFileError(f, err)
		}
	}
	for _, f := range placed {
		if !f.Omit {
			continue
		}
		if err := checkNotNeeded(files, f); err != nil {
			return nil, teamFileError(f, err)
		}
	}
	return files, nil
}

func teamFileError(f specs.TeamFile, err error) error {
	if f.Omit {
		return f.Place.InFile("path", fmt.Errorf("cannot leave out %s: %w", f.Path, err))
	}
	return f.Place.InFile("path", fmt.Errorf("render %s from %s: %w", f.Path, f.Template, err))
}

func withTeamFile(spec specs.Spec, files Files, f specs.TeamFile) (Files, error) {
	own := files.Find(f.Path)
	owner := templates.Owner(f.Owner)
	switch {
	case own != nil && own.Owner == templates.Kgen, IsEngineFile(f.Path), strings.HasPrefix(strings.ToLower(f.Path), templates.KafkaDir+"/"):
		return nil, errors.New("kgen's own files carry the guarantee, and a profile cannot replace or add to them: choose another path")
	case own != nil && IsModuleFile(f.Path) && cmp.Or(owner, own.Owner) != own.Owner:
		return nil, errors.New("it is always shared: remove the owner")
	case own == nil:
		files = append(files, File{Path: f.Path, Owner: templates.Shared})
		own = &files[len(files)-1]
	}
	own.Owner, own.Executable = cmp.Or(owner, own.Owner), f.Executable != nil && *f.Executable && !IsModuleFile(f.Path)
	content, err := executeTeams(spec, f, string(own.Content))
	switch {
	case err != nil:
	case f.Path == GoMod:
		var merged merge.Module
		merged, _, err = merge.Modules(nil, merge.Module{Mod: own.Content}, merge.Module{Mod: content}, nil)
		own.Content = merged.Mod
	case f.Path == GoSum:
		own.Content = merge.Sums(own.Content, content)
	case path.Ext(f.Path) == ".go":
		content, err = TidyGo(f.Path, content)
		fallthrough
	default:
		own.Content = withNotice(f.Path, own.Owner, content)
	}
	return files, err
}

// CheckTemplate reports whether a team's template, and its path, parse.
func CheckTemplate(f specs.TeamFile) error {
	if _, err := parseTeams(specs.Spec{}, pathTemplate(f), ""); err != nil {
		return f.Place.InFile("path", err)
	}
	_, err := parseTeams(specs.Spec{}, f, "")
	return err
}

// parseTeams gives a template the function original, for the text of the file
// that it replaces.
func parseTeams(spec specs.Spec, f specs.TeamFile, original string) (*template.Template, error) {
	return newTemplate(f.Template).Funcs(quotingFuncs(spec)).Funcs(template.FuncMap{"original": func() string { return original }}).Parse(string(f.Text))
}

func executeTeams(spec specs.Spec, f specs.TeamFile, original string) ([]byte, error) {
	t, err := parseTeams(spec, f, original)
	if err != nil {
		return nil, err
	}
	// Nothing can interrupt a template that loops without writing, so one
	// that takes too long keeps running until the process exits.
	out, done := new(limitedBuffer), make(chan error, 1)
	go func() { done <- t.Execute(out, teamData{spec}) }()
	select {
	case err := <-done:
		return out.Bytes(), explainMissingVar(spec, err)
	case <-time.After(maxRenderTime):
		return nil, fmt.Errorf("it runs past the limit of %s: look for an endless range", maxRenderTime)
	}
}

var missingKey = regexp.MustCompile(`<\$?\w*\.Vars\.(\w+)>: map has no entry for key`)

// explainMissingVar is for a var that another profile declares. One that none does was
// refused when the folder was loaded.
func explainMissingVar(spec specs.Spec, err error) error {
	if err == nil {
		return nil
	}
	if match := missingKey.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("%w: the profile %s has no var %s, so add it to the policy's vars, or write index .Vars %[3]q, which is then empty", err, spec.Profile, match[1])
	}
	return err
}

// teamData is what a team's template runs on.
type teamData struct{ specs.Spec }

// Explain returns the text of GUARANTEES.md.
func (d teamData) Explain() string { return explain.Guarantee(d.Spec) }

type limitedBuffer struct{ bytes.Buffer }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.Len()+len(p) > maxRenderedBytes {
		return 0, errTooLong
	}
	return b.Buffer.Write(p)
}
