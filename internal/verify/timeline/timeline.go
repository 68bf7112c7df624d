// Package timeline writes the report of a run as one self-contained HTML page.
package timeline

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"strings"

	"github.com/kgen/kgen/internal/report"
)

//go:embed page.html.tmpl
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"seconds": func(s *float64) string { return fmt.Sprintf("%.3f s", *s) },
}).Parse(pageText))

// CheckPath returns an error if a page could not be written there, so that this
// is known before a run.
func CheckPath(path string) error {
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".html" && ext != ".htm" {
		return fmt.Errorf("%q does not end in .html: name the page to write, such as verify.html", path)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder: name a file", path)
	}
	trial, err := os.CreateTemp(filepath.Dir(path), ".kgen-")
	if err != nil {
		return fmt.Errorf("cannot write in %s (%w): create that folder, or choose another", filepath.Dir(path), errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// Write writes the page to path.
func Write(path string, v report.Verification) error {
	var html bytes.Buffer
	err := page.Execute(&html, struct {
		report.Verification
		Chart chart
	}{v, draw(v.Result)})
	if err != nil {
		return err
	}
	return os.WriteFile(path, html.Bytes(), 0o644)
}
