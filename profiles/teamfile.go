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
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
		return files[maxTeamFiles].Place.At("path", fmt.Errorf("files: more than the limit of %d", maxTeamFiles))
	}
	for i := range files {
		if key, err := prepareFile(&files[i], fsys); err != nil {
			return files[i].Place.At(key, fmt.Errorf("files: %w", err))
		}
	}
	return nil
}

// prepareFile checks an entry that was just read, and reads its template. With an error,
// it returns the key that is at fault.
func prepareFile(f *specs.TeamFile, fsys fs.FS) (at string, err error) {
	f.Path, f.Template = strings.TrimPrefix(strings.TrimSpace(f.Path), "./"), strings.TrimSpace(f.Template)
	switch {
	case f.Omit && (f.Template+f.Owner != "" || f.Executable != nil):
		return "omit", errors.New("a file that is left out has only a path, and perhaps a when: remove the rest, or omit")
	case f.Path == "" || f.Template == "" && !f.Omit:
		return "path", errors.New("each needs a path in the project and a template in this folder, or omit: true")
	case f.HasTemplatePath():
		_, err = parseTemplate(f.Path)
	default:
		err = CheckTeamPath(f.Path)
	}
	if err != nil || f.Omit {
		return "path", err
	}
	if f.Owner != "" {
		if f.Owner, err = questions.Choose(f.Owner, fileOwners); err != nil {
			return "owner", fmt.Errorf("%s: owner: %w", f.Path, err)
		}
	}
	if f.Template = path.Clean(strings.ReplaceAll(f.Template, `\`, "/")); !fs.ValidPath(f.Template) {
		return "template", fmt.Errorf("the template %s is outside the folder of profiles: move it there", spelling.Quote(f.Template))
	}
	return "template", readFile(fsys, f.Template, func(file fs.File) error { return readTemplate(f, file) })
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readTemplate(f *specs.TeamFile, file fs.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if f.Executable == nil {
		f.Executable = new(info.Mode()&0o100 != 0)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxTemplateBytes+1))
	if err != nil {
		return err
	} else if len(text) > maxTemplateBytes {
		return fmt.Errorf("larger than the limit of %d KiB", maxTemplateBytes>>10)
	}
	// However it was saved or checked out, it must render the same.
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return errors.New("not UTF-8 text: save it as that")
	}
	f.Text = []byte(lineEnds.Replace(strings.TrimRight(string(text), "\x1a")))
	return nil
}

// CheckTeamPath refuses a path at which a team's file cannot be.
func CheckTeamPath(name string) error {
	if top, _, _ := strings.Cut(strings.ToLower(name), "/"); top == ".kgen" || top == questions.AnswersFileName {
		return fmt.Errorf("%s is kgen's own record: choose another path", name)
	}
	return CheckProjectPath(name)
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
	for i, f := range all {
		// A file is for the root of a service, unless its condition names the layout.
		if f.When.Holds(s) && (!s.IsPackage() || f.When[specs.KeyLayout] != nil) {
			f.Inherited = slices.ContainsFunc(all[:i], func(earlier specs.TeamFile) bool { return earlier.Path == f.Path && !earlier.Omit })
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
