package generator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/specs"
	"github.com/kgen/kgen/templates"
)

// TeamPath returns the path in the project of one of a team's files.
func TeamPath(spec specs.Spec, f specs.TeamFile) (string, error) {
	if !f.HasTemplatePath() {
		return f.Path, nil
	}
	name, err := executeTeams(spec, pathTemplate(f), "")
	if err == nil {
		err = profiles.CheckTeamPath(string(name))
	}
	if err != nil {
		return "", f.Place.InFile("path", fmt.Errorf("%s: %w", f.Path, err))
	}
	return string(name), nil
}

func pathTemplate(f specs.TeamFile) specs.TeamFile {
	return specs.TeamFile{Template: "path", Text: []byte(f.Path)}
}

// placeTeamFiles returns the team's files with their paths rendered. A service's answers
// must not make one take the place of another file, as deploy/{{.Name}}.yaml would in a
// service named alerts. Only the service's main has a path that needs a template.
func placeTeamFiles(spec specs.Spec, kgens Files) ([]specs.TeamFile, error) {
	placed := slices.Clone(spec.Files)
	for i, f := range spec.Files {
		name, err := TeamPath(spec, f)
		if err != nil {
			return nil, err
		}
		placed[i].Path = name
		if f.HasTemplatePath() && !f.Omit && kgens.Find(name) != nil && name != templates.MainPath(spec) {
			return nil, f.Place.InFile("path", fmt.Errorf("%s gives %s, which is one of kgen's files: change the path, or the answer that it uses", f.Path, name))
		}
		if j := slices.IndexFunc(placed[:i], func(other specs.TeamFile) bool { return strings.EqualFold(other.Path, name) }); j >= 0 {
			return nil, f.Place.InFile("path", fmt.Errorf("%s and %s (%s) both give %s: change a path, or the answer that it uses",
				f.Path, spec.Files[j].Path, placed[j].Place.Where("path"), name))
		}
	}
	return placed, nil
}

// without returns files without the one that a team leaves out.
func without(spec specs.Spec, files Files, f specs.TeamFile) (Files, error) {
	switch own := files.Find(f.Path); {
	case own == nil && (f.Inherited || templates.IsKubernetesFile(f.Path)):
	case own == nil && !IsEngineFile(f.Path):
		var optional []string
		for _, other := range files {
			if other.Owner == templates.Shared && !isNeededToBuild(spec, other.Path) {
				optional = append(optional, other.Path)
			}
		}
		return nil, spelling.Unknown("file", f.Path, optional)
	case own == nil || own.Owner != templates.Shared:
		return nil, errors.New("only a shared file can be left out, and kgen new --dry-run lists each file's owner")
	case spec.IsPackage() && f.Path == "README.md":
		return nil, errors.New("it shows how to call the package: give it a template instead")
	case isNeededToBuild(spec, f.Path):
		return nil, errors.New("the project cannot be built without it: give it a template instead")
	}
	return slices.DeleteFunc(files, func(other File) bool { return other.Path == f.Path }), nil
}

func isNeededToBuild(spec specs.Spec, name string) bool {
	return IsModuleFile(name) || name == templates.MainPath(spec)
}

// checkNotNeeded refuses to leave out a file that one of those which stay would fail without.
func checkNotNeeded(files Files, f specs.TeamFile) error {
	for _, other := range files {
		if templates.Needs(other.Path, string(other.Content), f.Path) {
			return fmt.Errorf("%s needs it: leave that out too, or give it a template that does without", other.Path)
		}
	}
	return nil
}
