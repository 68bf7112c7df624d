package generator

import (
	"bytes"
	"go/parser"
	"go/token"
	"slices"
	"sync"

	"golang.org/x/tools/imports"
)

// A goBody is what follows a file's imports, formatted. Formatting is the dearest part of
// rendering, and most files differ between projects only in their imports.
type goBody struct {
	text       []byte
	qualifiers map[string]bool
}

// maxBodyBytes bounds the source that bodies remembers. It starts afresh when it is full.
const maxBodyBytes = 4 << 20

var bodies struct {
	sync.Mutex
	bySource map[string]goBody
	size     int
}

// tidyInParts gives the same result as tidyWhole, or reports that it cannot.
func tidyInParts(name string, src []byte) (_ []byte, ok bool) {
	head, rest, found := bytes.Cut(src, []byte("\n)\n\n"))
	if !found {
		return nil, false
	}
	head = src[:len(head)+len("\n)\n")]
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, name, head, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil || len(file.Decls) != 1 || len(file.Imports) == 0 {
		return nil, false
	}
	body, ok := bodyOf(rest)
	if !ok {
		return nil, false
	}
	offset := fset.File(file.Pos()).Offset
	for _, unused := range slices.Backward(unusedImports(file, body.qualifiers)) {
		head = cutLines(head, offset(unused.from), offset(unused.to))
	}
	head, err = imports.Process(name, head, formatOnly)
	return slices.Concat(head, body.text), err == nil
}

func bodyOf(source []byte) (goBody, bool) {
	bodies.Lock()
	body, known := bodies.bySource[string(source)]
	bodies.Unlock()
	if known {
		return body, true
	}
	const clause = "package p\n"
	src := slices.Concat([]byte(clause+"\n"), source)
	file, err := parser.ParseFile(token.NewFileSet(), "", src, 0)
	if err != nil || len(file.Imports) > 0 {
		return body, false
	}
	text, err := imports.Process("", src, formatOnly)
	text, same := bytes.CutPrefix(text, []byte(clause))
	if err != nil || !same {
		return body, false
	}
	body = goBody{text, qualifiers(file)}

	bodies.Lock()
	defer bodies.Unlock()
	if bodies.size += len(source); bodies.bySource == nil || bodies.size > maxBodyBytes {
		bodies.bySource, bodies.size = map[string]goBody{}, len(source)
	}
	bodies.bySource[string(source)] = body
	return body, true
}
