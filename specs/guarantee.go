package specs

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
)

// The names that a line can use beside the keys of answers and settings.
const (
	deadLetterPlaceholder = "dead-letter-topic"
	positionsPlaceholder  = "positions-topic"
	retryPlaceholder      = "retry-topic"
	memoryPlaceholder     = "memory-limit"
	batchPlaceholder      = "batch-limit"
	idNamePlaceholder     = "id-name"
	typePlaceholder       = "type-source"
)

var placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

// A line is a sentence of the guarantee of the specs that meet a condition.
// In its text, ${KEY} stands for the value of an answer or a setting.
type line struct {
	When  Condition `yaml:"when"`
	Brief bool      `yaml:"brief"` // shown in summaries too
	Text  string    `yaml:"text"`

	Place yamldoc.Place `yaml:"-"`

	aboutSending bool // its condition is about the topics that are written, not those that are read
}

// Lines are the promises and limits that a guarantee may have.
type Lines struct {
	Promises []line `yaml:"promises"`
	Limits   []line `yaml:"limits"`
}

//go:embed *.yaml
var embedded embed.FS

// Embedded returns the files of guarantee lines that are compiled into kgen.
func Embedded() fs.FS { return embedded }

// lineFiles are in the order in which their lines are shown.
var lineFiles = []string{
	"stores.yaml", "ids.yaml", "sentids.yaml", "inputs.yaml", "handler.yaml", "outputs.yaml", "schemas.yaml", "sentschemas.yaml",
	"outbox.yaml", "sending.yaml", "spool.yaml", "partitioner.yaml", "ordering.yaml", "failures.yaml", "retries.yaml", "position.yaml",
	"retention.yaml", "sentretention.yaml", "memory.yaml",
}

// sendingFiles are those of lineFiles that are about the topics that a service writes.
var sendingFiles = []string{"sentids.yaml", "sentschemas.yaml", "outbox.yaml", "sending.yaml", "spool.yaml", "partitioner.yaml", "sentretention.yaml"}

// A lineFile holds lines that follow from the answers, whatever the profile.
type lineFile struct {
	Version int `yaml:"version"`
	Lines   `yaml:",inline"`
	Advice  []line `yaml:"advice"`
}

var sharedLines = sync.OnceValue(func() (all lineFile) {
	for _, name := range lineFiles {
		more, err := readLineFile(name)
		if err != nil {
			panic("the built-in guarantee lines are broken: " + name + ": " + err.Error())
		}
		all.Lines, all.Advice = all.Then(more.Lines), slices.Concat(all.Advice, more.Advice)
	}
	return all
})

func readLineFile(name string) (file lineFile, err error) {
	f, err := embedded.Open(name)
	if err != nil {
		return file, err
	}
	defer f.Close()
	doc, err := yamldoc.Parse(f)
	if err != nil {
		return file, err
	}
	if err := yamldoc.Decode(name, doc.Content[0], &file); err != nil {
		return file, err
	}
	for _, lines := range [][]line{file.Promises, file.Limits, file.Advice} {
		for i := range lines {
			lines[i].aboutSending = slices.Contains(sendingFiles, name)
		}
	}
	return file, checkLines(slices.Concat(file.Promises, file.Limits, file.Advice))
}

// FillGuarantee gives s, whose settings are complete, the lines of its profile
// and then those that follow from its answers.
func FillGuarantee(s *Spec, profile Lines) {
	shared := sharedLines()
	all := profile.Then(shared.Lines)
	s.Guarantee.Promises, s.Brief.Promises = sentences(all.Promises, s)
	s.Guarantee.Limits, s.Brief.Limits = sentences(all.Limits, s)
	s.Advice, _ = sentences(shared.Advice, s)
}

// Then returns the lines of c, followed by those of next.
func (c Lines) Then(next Lines) Lines {
	return Lines{slices.Concat(c.Promises, next.Promises), slices.Concat(c.Limits, next.Limits)}
}

// Check refuses a line with a placeholder that names nothing.
func (c Lines) Check() error { return checkLines(slices.Concat(c.Promises, c.Limits)) }

func checkLines(lines []line) error {
	known := append(form.Keys(), deadLetterPlaceholder, positionsPlaceholder, retryPlaceholder, memoryPlaceholder, batchPlaceholder, idNamePlaceholder, typePlaceholder)
	for _, l := range lines {
		if strings.TrimSpace(l.Text) == "" {
			return l.Place.At("text", errors.New("guarantee: add the line's text, or remove it"))
		}
		for _, use := range placeholder.FindAllString(l.Text, -1) {
			if name := placeholderName(use); !slices.Contains(known, name) {
				return l.Place.At("text", fmt.Errorf("guarantee: %w", spelling.Unknown("placeholder", name, known)))
			}
		}
	}
	return nil
}

func placeholderName(use string) string { return use[len("${") : len(use)-len("}")] }
