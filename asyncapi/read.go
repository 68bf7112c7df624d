// Package asyncapi converts between AsyncAPI documents and kgen's answers. [Read] turns a
// document of version 2 or 3 into answers and schema files, and [Describe] turns a spec
// into a document of version 3 that Read gives the same inputs and outputs for.
//
// Read follows a reference only when it needs what is behind it, and never over a network.
package asyncapi

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
)

// MaxBytes is the limit on the size of a document, with the files that it refers to.
const MaxBytes = 8 << 20

const (
	maxFiles      = 512
	maxDepth      = 256 // of nesting, and of a chain of references
	maxChannels   = 2048
	maxMessages   = 256 // of one channel
	maxParameters = 32  // of one address
	maxFoldersUp  = 8   // in which a Protobuf import is looked for

	// A few lines of aliases or references can stand for billions of values. So each value
	// that is made or visited counts as valueBytes and its text, up to maxExpandedBytes.
	valueBytes       = 64
	maxExpandedBytes = 64 << 20
)

// Request says which document to read.
type Request struct {
	Path string
	// ReadFile returns the document, or a file that it refers to, or else fs.ErrNotExist.
	// It may stop after MaxBytes+1 bytes.
	ReadFile func(path string) ([]byte, error)
	// Params has the values of addresses' parameters, and topics by their channel's name.
	Params map[string]string
	// Given are the answers that win over the document's.
	Given questions.Answers
}

// Import is what a document says about a service.
type Import struct {
	// Answers include the given ones. They name each of Files by its path.
	Answers questions.Answers
	// Files are the schemas, by their path in the project.
	Files map[string][]byte
	// Notes say what was left out or assumed.
	Notes []string

	lines map[string][]place
}

// Locate returns err, or if that is a fault in one of Files, the same fault at the line
// of the document that it came from.
func (im Import) Locate(err error) error {
	fault, ok := errors.AsType[*schemas.Error](err)
	if !ok || len(im.lines[fault.File]) == 0 {
		return err
	}
	lines := im.lines[fault.File]
	return lines[min(max(fault.Line, 1), len(lines))-1].errorf("%w", fault.Cause)
}

func (p place) errorf(format string, args ...any) error {
	return &schemas.Error{File: p.file.path, Line: p.line, Cause: fmt.Errorf(format, args...)}
}

// A reader keeps the first fault that it meets. From then on it follows no reference, so
// its methods find nothing, and their callers need not check.
type reader struct {
	Request
	err   error
	notes []string

	files            map[string]*file
	bytesRead, spent int

	root      *node
	version   int // 2 or 3
	channels  []*channel
	channelAt map[*node]*channel
	messageAt map[*node]*message
	listed    map[*channel][]listing
}

func newReader(req Request) *reader {
	return &reader{
		Request: req, files: map[string]*file{},
		channelAt: map[*node]*channel{}, messageAt: map[*node]*message{}, listed: map[*channel][]listing{},
	}
}

func (r *reader) failWith(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) fail(at place, format string, args ...any) {
	if r.err == nil {
		r.err = at.errorf(format, args...)
	}
}

// note tells the user, once, of something that was left out or assumed.
func (r *reader) note(format string, args ...any) {
	r.notes = union(r.notes, []string{fmt.Sprintf(format, args...)})
}

// spend counts a value towards the limits, and reports whether to go on.
func (r *reader) spend(at place, textBytes, depth int) bool {
	if r.spent += valueBytes + textBytes; r.spent > maxExpandedBytes {
		r.fail(at, "with its aliases and references written out, the document passes the limit of a million values or %d MiB: keep only what one service uses", maxExpandedBytes>>20)
	} else if depth > maxDepth {
		r.fail(at, "values are nested deeper than the limit of %d levels, or one contains itself: make it flatter", maxDepth)
	}
	return r.err == nil
}

// Read imports a document. A fault in it is a [*schemas.Error].
func Read(req Request) (Import, error) {
	r := newReader(req)
	r.openDocument()
	r.readChannels()
	r.resolveAddresses()
	if r.err != nil {
		return Import{}, r.err
	}
	answers, placed := r.answers()
	if r.err != nil {
		return Import{}, r.err
	}
	im := Import{Answers: answers.With(req.Given), Files: map[string][]byte{}, Notes: r.notes, lines: map[string][]place{}}
	for path, t := range placed {
		im.Files[path], im.lines[path] = t.content, t.lines
	}
	return im, nil
}

func (r *reader) openDocument() {
	if strings.Contains(r.Path, "://") {
		r.failWith(fmt.Errorf("%q is remote, and kgen fetches nothing: save the document, and give its path", clip(r.Path)))
		return
	}
	raw, err := r.ReadFile(r.Path)
	if r.bytesRead = len(raw); err == nil && len(raw) > MaxBytes {
		err = fmt.Errorf("%s is larger than the limit of %d MiB: keep only what one service uses", r.Path, MaxBytes>>20)
	}
	if r.failWith(err); err != nil {
		return
	}
	f := r.parse(r.Path, raw)
	if r.files[filepath.Clean(r.Path)], r.root = f, f.root; r.root == nil {
		return
	}
	if inner := r.root.get("document"); inner.get("asyncapi") != nil { // as kgen asyncapi --json prints it
		r.root, f.root, inner.parent = inner, inner, nil
	}
	version := r.root.get("asyncapi")
	switch major, _, _ := strings.Cut(strings.TrimSpace(version.scalar()), "."); {
	case r.root.get("openapi") != nil || r.root.get("swagger") != nil:
		r.fail(r.root.place, "this is an OpenAPI document, which describes HTTP: give the service's AsyncAPI document")
	case version == nil || !r.root.is(jsondoc.Object):
		r.fail(r.root.place, `this is not an AsyncAPI document, which has a line such as "asyncapi: 3.0.0"; for a schema, use --schema`)
	case major == "2":
		r.version = 2
	case major == "3":
		r.version = 3
	default:
		r.fail(version.place, "kgen reads AsyncAPI 2 and 3, and the version is %s: convert the document to one of those", spelling.Quote(version.scalar()))
	}
}
