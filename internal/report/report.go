// Package report holds what kgen's commands print, as text and as JSON.
package report

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/internal/gitsource"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// jsonVersion is the version of the JSON output. Fields may be added within one.
const jsonVersion = 1

// A Report is the result of a command. Its exported fields are its JSON form.
type Report interface {
	Text() string
}

type header struct {
	Version int `json:"version"`
}

// Print writes r to w, as text or as one JSON object.
func Print(w io.Writer, r Report, asJSON bool) error {
	if !asJSON {
		_, err := io.WriteString(w, r.Text())
		return err
	}
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(r)
}

// Failure is the report of a command that could not run.
type Failure struct {
	header
	Error Cause `json:"error"`
}

// Cause is an error, with the details that a program can act on.
type Cause struct {
	Message string            `json:"message"`
	Missing []string          `json:"missing,omitempty"`
	Instead questions.Answers `json:"instead,omitempty"`
	Paths   []string          `json:"paths,omitempty"`
}

// Failed returns the report of err.
func Failed(err error) Failure {
	cause := Cause{Message: gitsource.Redact(err.Error())} // an error may repeat a misplaced URL
	if refusal, ok := errors.AsType[*specs.Refusal](err); ok {
		cause.Missing, cause.Instead = refusal.Missing, refusal.Instead
	}
	if obstacle, ok := errors.AsType[*generator.ObstacleError](err); ok {
		cause.Paths = obstacle.Paths
	}
	return Failure{header{jsonVersion}, cause}
}

// Text implements Report.
func (f Failure) Text() string { return "kgen: " + f.Error.Message + "\n" }
