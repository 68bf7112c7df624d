package merge

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// maxHeaderBytes bounds a licence header. The whole of the Apache licence fits.
const maxHeaderBytes = 16 << 10

// A Header is a licence notice that a tool put at the top of a file. It holds only
// comments, and none that a compiler or a database obeys.
type Header struct {
	Text  string // with the blank lines that came with it
	Below int    // how many lines stay above it, such as a #! line
}

// licenceWords tell a header from any other comment, which is an edit.
var licenceWords = []string{"copyright", "licens", "licenc", "spdx-", "©", "(c)", "rights reserved", "proprietary", "confidential"}

// syntax is how a kind of file writes comments.
type syntax struct{ line, open, close string }

// Kind names the files that a tool would give the same header as the one at name.
func Kind(name string) string {
	if ext := path.Ext(name); ext != "" {
		return strings.Replace(ext, ".yml", ".yaml", 1)
	}
	return path.Base(name)
}

func syntaxOf(name string) syntax {
	switch Kind(name) {
	case ".go", ".proto":
		return syntax{"//", "/*", "*/"}
	case ".sql":
		return syntax{"--", "/*", "*/"}
	case ".md":
		return syntax{"", "<!--", "-->"}
	case ".yaml", ".sh", ".env", ".toml", ".tf", ".py", ".mk", ".gitignore", ".gitattributes", ".dockerignore", "Dockerfile", "Makefile":
		return syntax{line: "#"}
	}
	return syntax{}
}

// CutHeader looks for a header in Plain text that leaves a body which fits. If there
// is none, it returns no header and text as it is.
func CutHeader(name string, text []byte, fits func(body []byte) bool) (h Header, body []byte, found bool) {
	s := syntaxOf(name)
	if s == (syntax{}) && bytes.HasPrefix(text, []byte("#!")) {
		s.line = "#" // a script, whatever its name
	}
	for start, below := 0, 0; ; below++ {
		for _, end := range slices.Backward(s.headerEnds(text[start:])) {
			if body = text[start+end:]; start > 0 {
				body = slices.Concat(text[:start], body)
			}
			if fits(body) {
				return Header{string(text[start : start+end]), below}, body, true
			}
		}
		line, _, whole := bytes.Cut(text[start:], lf)
		if !whole || below > 3 || !staysOnTop(line) {
			return Header{}, text, false
		}
		start += len(line) + 1
	}
}

// CutHeaderAbove is CutHeader for a body that begins as model does, and may differ further down.
func CutHeaderAbove(name string, text, model []byte) (Header, []byte, bool) {
	n := 0
	for line := range bytes.Lines(model) {
		if n += len(line); !staysOnTop(bytes.TrimSpace(line)) {
			break
		}
	}
	if bytes.HasPrefix(text, model[:n]) {
		return Header{}, text, false
	}
	return CutHeader(name, text, func(body []byte) bool { return bytes.HasPrefix(body, model[:n]) })
}

// staysOnTop reports whether a tool may put its header below a line.
func staysOnTop(line []byte) bool {
	text := string(line)
	return text == "" || isGeneratedMark(text) || slices.ContainsFunc([]string{"#!", "# syntax=", "# escape=", "# yaml-language-server:"},
		func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func isGeneratedMark(line string) bool {
	return strings.Contains(line, "Code generated ") && strings.HasSuffix(line, "DO NOT EDIT.")
}

// headerEnds returns each length at which the start of text is a whole header.
func (s syntax) headerEnds(text []byte) (ends []int) {
	n, inBlock, licensed := 0, false, false
	for raw := range bytes.Lines(text) {
		line := strings.TrimSpace(string(raw))
		if n += len(raw); n > maxHeaderBytes || !bytes.HasSuffix(raw, lf) || isGeneratedMark(line) || s.obeyed(line, inBlock) {
			break
		}
		rest := line
		if !inBlock && s.open != "" {
			rest, inBlock = strings.CutPrefix(line, s.open)
		}
		if inBlock {
			_, after, closed := strings.Cut(rest, s.close)
			// Postgres nests comments, and the engine ends a statement at a line's last semicolon.
			if after != "" || s.line == "--" && (strings.Contains(rest, s.open) || strings.HasSuffix(rest, ";")) {
				break
			}
			inBlock = !closed
		} else if line != "" && (s.line == "" || !strings.HasPrefix(line, s.line)) {
			break
		}
		if licensed = licensed || mentionsLicence(line); licensed && !inBlock {
			ends = append(ends, n)
		}
	}
	return ends
}

func mentionsLicence(line string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc(licenceWords, func(word string) bool { return strings.Contains(line, word) })
}

// obeyed reports whether a line that looks like a comment could change what the file does.
func (s syntax) obeyed(line string, inBlock bool) bool {
	if strings.ContainsAny(line, "\r\x00\u0085\u2028\u2029"+BOM) {
		return true // some readers end a line there
	}
	rest, isComment := strings.CutPrefix(line, s.line)
	begins := func(text string, prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	}
	switch s.line {
	case "//":
		return begins(line, "//go:", "//line ", "/*line ", "//export ") || isComment && begins(strings.TrimSpace(rest), "+build")
	case "--":
		// MySQL needs a space after the dashes, and migration tools obey lines such as "-- +goose Down".
		return begins(line, "/*!", "/*M!", "/*+") ||
			isComment && !inBlock && (!begins(rest+" ", " ", "\t") && strings.Trim(rest, "-") != "" || begins(strings.TrimSpace(rest), "+", "migrate:"))
	case "#":
		return line != "" && staysOnTop([]byte(line)) || strings.HasSuffix(line, `\`)
	}
	return false
}

// Onto returns body with the header. That goes below only those lines that belong on top.
func (h Header) Onto(body []byte) []byte {
	if h.Text == "" {
		return body
	}
	start, n := 0, 0
	for line := range bytes.Lines(body) {
		mustLead := bytes.HasPrefix(line, []byte("#!")) || bytes.HasPrefix(line, []byte("# syntax=")) || bytes.HasPrefix(line, []byte("# escape="))
		if !mustLead && (n >= h.Below || !staysOnTop(bytes.TrimSpace(line))) {
			break
		}
		start, n = start+len(line), n+1
	}
	return slices.Concat(body[:start], []byte(h.Text), body[start:])
}

// As returns a Go file's header in the line comments of the file at name. It is
// empty if that has none.
func (h Header) As(name string) Header {
	mark := syntaxOf(name).line
	if mark == "" || h.Text == "" {
		return Header{}
	}
	var lines []string
	for line := range strings.Lines(h.Text) {
		line = strings.TrimSuffix(strings.TrimSpace(line), "*/")
		lines = append(lines, strings.TrimSpace(strings.TrimLeft(line, "/*")))
	}
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(strings.Join(lines, "\n"))) {
		out.WriteString(strings.TrimSpace(mark+" "+line) + "\n")
	}
	text := out.String() + "\n"
	if !slices.Contains(syntaxOf(name).headerEnds([]byte(text)), len(text)) {
		return Header{}
	}
	return Header{Text: text}
}
