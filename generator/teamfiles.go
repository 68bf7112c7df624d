package generator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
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
	for _, f := range spec.Files {
		var err error
		if files, err = withTeamFile(spec, files, f); err != nil {
			return nil, fmt.Errorf("render %s from %s: %w", f.Path, f.Template, err)
		}
	}
	return files, nil
}

func withTeamFile(spec specs.Spec, files Files, f specs.TeamFile) (Files, error) {
	own := files.Find(f.Path)
	owner := templates.Owner(f.Owner)
	switch {
	case spec.IsPackage() && f.When[specs.KeyLayout] == nil:
		return files, nil // it was written for the root of a service
	case own != nil && own.Owner == templates.Kgen, IsEngineFile(f.Path), strings.HasPrefix(strings.ToLower(f.Path), templates.KafkaDir+"/"):
		return nil, errors.New("kgen's own files carry the guarantee, and a profile cannot replace or add to them: choose another path")
	case own != nil && IsModuleFile(f.Path) && cmp.Or(owner, own.Owner) != own.Owner:
		return nil, errors.New("it is always shared: remove the owner")
	case own == nil:
		files = append(files, File{Path: f.Path, Owner: templates.Shared})
		own = &files[len(files)-1]
	}
	own.Owner = cmp.Or(owner, own.Owner)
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
		content, err = tidyGo(f.Path, content)
		fallthrough
	default:
		own.Content = withNotice(f.Path, own.Owner, content)
	}
	return files, err
}

// CheckTemplate reports whether a team's template parses.
func CheckTemplate(f specs.TeamFile) error {
	_, err := parseTeams(f, "")
	return err
}

// parseTeams gives a template the function original, for the text of the file
// that it replaces.
func parseTeams(f specs.TeamFile, original string) (*template.Template, error) {
	return newTemplate(f.Template).Funcs(template.FuncMap{"original": func() string { return original }}).Parse(string(f.Text))
}

func executeTeams(spec specs.Spec, f specs.TeamFile, original string) ([]byte, error) {
	t, err := parseTeams(f, original)
	if err != nil {
		return nil, err
	}
	// Nothing can interrupt a template that loops without writing, so one
	// that takes too long keeps running until the process exits.
	out, done := new(limitedBuffer), make(chan error, 1)
	go func() { done <- t.Execute(out, teamData{spec}) }()
	select {
	case err := <-done:
		return out.Bytes(), err
	case <-time.After(maxRenderTime):
		return nil, fmt.Errorf("it runs past the limit of %s: look for an endless range", maxRenderTime)
	}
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
