package regen

import (
	"bytes"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
)

// A fileClass is the files that a licence tool treats alike. Some pass over generated code.
type fileClass struct {
	kind      string
	generated bool
}

func classOf(f generator.File) fileClass {
	return fileClass{merge.Kind(f.Path), generator.HasNotice(f.Content)}
}

// hasNotice reports whether a file says that it is kgen's, at its top or below a licence header.
func hasNotice(name string, text []byte) bool {
	if generator.HasNotice(text) {
		return true
	}
	if !bytes.Contains(text, []byte("by kgen")) {
		return false
	}
	_, _, found := merge.CutHeader(name, merge.Plain(text), generator.HasNotice)
	return found
}

// withoutHeader reports whether text fits once any licence header is taken off, and returns that.
func withoutHeader(name string, text []byte, fits func([]byte) bool) (merge.Header, bool) {
	if fits(text) {
		return merge.Header{}, true
	}
	header, _, found := merge.CutHeader(name, text, fits)
	return header, found
}

// withUsualHeader returns the content of a file that the project lacks, with the
// licence header that its other files of that kind have.
func (p *planner) withUsualHeader(f generator.File) []byte {
	if (Step{Path: f.Path}).IsRecord() {
		return f.Content
	}
	if _, _, has := merge.CutHeader(f.Path, f.Content, func(body []byte) bool { return bytes.HasPrefix(body, []byte("\n")) }); has {
		return f.Content // a team's template brings its own
	}
	class, headers := classOf(f), p.usualHeaders()
	header, known := headers[class]
	if !known && class.kind == ".go" {
		header = headers[fileClass{".go", !class.generated}]
	} else if !known {
		header = headers[fileClass{".go", class.generated}].As(f.Path)
	}
	return header.Onto(f.Content)
}

// usualHeaders returns, for each class that the project has files of, the header that
// most of them have. That may be none.
func (p *planner) usualHeaders() map[fileClass]merge.Header {
	if p.headers != nil {
		return p.headers
	}
	type vote struct {
		fileClass
		merge.Header
	}
	votes := map[vote]int{}
	p.headers = map[fileClass]merge.Header{}
	for _, f := range p.files {
		if (Step{Path: f.Path}).IsRecord() {
			continue
		}
		text, _ := p.read(f.Path) // one that cannot be read has no say
		if text == nil {
			continue
		}
		// This run may change a file's first line, so the lock is asked first.
		header, unedited := withoutHeader(f.Path, merge.Plain(text), hashesTo(p.project.Lock.Files[f.Path].Hash))
		if !unedited {
			header, _, _ = merge.CutHeaderAbove(f.Path, merge.Plain(text), f.Content)
		}
		class := classOf(f)
		votes[vote{class, header}]++
		mine, leader := votes[vote{class, header}], votes[vote{class, p.headers[class]}]
		if _, seen := p.headers[class]; !seen || mine > leader || mine == leader && header.Text != "" {
			p.headers[class] = header
		}
	}
	if len(p.headers) == 0 && p.owner != nil {
		p.headers = p.owner.usualHeaders()
	}
	return p.headers
}
