package profiles

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/mod/module"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

const (
	maxTemplateBytes = 256 << 10
	maxTeamFiles     = 100
	maxPathLen       = 200
	maxPathDepth     = 10
)

// fileOwners are the values of a TeamFile's Owner. The first is the default.
var fileOwners = []string{"shared", "kgen", "team"}

func loadTemplates(files []specs.TeamFile, fsys fs.FS) error {
	if len(files) > maxTeamFiles {
		return fmt.Errorf("files: more than the limit of %d", maxTeamFiles)
	}
	for i := range files {
		if err := loadTemplate(&files[i], fsys); err != nil {
			return fmt.Errorf("files: %w", err)
		}
	}
	return nil
}

func loadTemplate(f *specs.TeamFile, fsys fs.FS) (err error) {
	if f.Path == "" || f.Template == "" {
		return errors.New("each needs a path in the project and a template in this folder")
	}
	f.Path, f.Template = strings.TrimPrefix(f.Path, "./"), path.Clean(f.Template)
	if err := CheckProjectPath(f.Path); err != nil {
		return err
	}
	if top, _, _ := strings.Cut(strings.ToLower(f.Path), "/"); top == ".kgen" || top == questions.AnswersFileName {
		return fmt.Errorf("%s is kgen's own record: choose another path", f.Path)
	}
	if f.Owner != "" {
		if f.Owner, err = questions.Choose(f.Owner, fileOwners); err != nil {
			return fmt.Errorf("%s: owner: %w", f.Path, err)
		}
	}
	if !fs.ValidPath(f.Template) {
		return fmt.Errorf("the template %s is outside the folder of profiles: move it there", spelling.Quote(f.Template))
	}
	return readFile(fsys, f.Template, func(file fs.File) error {
		text, err := io.ReadAll(io.LimitReader(file, maxTemplateBytes+1))
		switch {
		case err != nil:
			return err
		case len(text) > maxTemplateBytes:
			return fmt.Errorf("larger than the limit of %d KiB", maxTemplateBytes>>10)
		case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
			return errors.New("not UTF-8 text: save it as that")
		}
		// However it was saved or checked out, it must render the same.
		f.Text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
		return nil
	})
}

// CheckProjectPath refuses a path that is not that of a plain file inside a
// project, on every system.
func CheckProjectPath(name string) error {
	elements := strings.Split(strings.ToLower(name), "/")
	switch {
	case len(name) > maxPathLen || len(elements) > maxPathDepth:
		return fmt.Errorf("the path %s is past the limit of %d characters or %d levels", spelling.Quote(name), maxPathLen, maxPathDepth)
	case module.CheckFilePath(name) != nil:
		return fmt.Errorf("the path %s is not inside the project, or not valid on every system: write one such as deploy/service.yaml", spelling.Quote(name))
	case slices.Contains(elements, ".git"):
		return fmt.Errorf("the path %s is inside git's own folder: choose another", spelling.Quote(name))
	}
	return nil
}

// filesFor returns the files whose condition holds. Of two with one path, the
// later is kept.
func filesFor(s *specs.Spec, all []specs.TeamFile) []specs.TeamFile {
	var files []specs.TeamFile
	for _, f := range all {
		if f.When.Holds(s) {
			files = append(slices.DeleteFunc(files, func(earlier specs.TeamFile) bool { return earlier.Path == f.Path }), f)
		}
	}
	return files
}

// Files returns every file of the team's policy and profiles, whatever its condition.
func (c *Catalog) Files() []specs.TeamFile {
	files := slices.Clone(c.policy.Files)
	for _, p := range c.profiles {
		files = append(files, p.Files...)
	}
	return files
}
