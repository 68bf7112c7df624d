package asyncapi

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/reporter"

	"github.com/kgen/kgen/engine/codec/protobuf/protofile"
	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/schemas"
)

// rootMark is the comment by which AsyncAPI's tools know which of several messages is the payload.
const rootMark = "@RootNode"

// An outline is what a .proto file declares.
type outline struct {
	pkg      string
	edition  string // 2 or 3, or empty for one of the later editions
	imports  []*ast.ImportNode
	messages []protoMessage // those at the top level
	file     *ast.FileNode
}

type protoMessage struct {
	name      string // the full name
	start     ast.SourcePos
	marked    bool
	used      bool // as the type of another's field
	recursive bool // it is the type of a field inside itself
	nests     bool // it declares other messages
}

func outlineOf(source string) (outline, error) {
	if len(source) > schemas.MaxFileBytes {
		return outline{}, errors.New("the schema is larger than the limit of 1 MiB")
	}
	file, err := protofile.Parse("payload.proto", source)
	if err != nil {
		return outline{}, err
	}
	o := outline{file: file, edition: "2"}
	if file.Edition != nil {
		o.edition = ""
	} else if file.Syntax != nil {
		o.edition = strings.TrimPrefix(file.Syntax.Syntax.AsString(), "proto")
	}
	var messages []*ast.MessageNode
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.PackageNode:
			o.pkg = string(d.Name.AsIdentifier())
		case *ast.ImportNode:
			o.imports = append(o.imports, d)
		case *ast.MessageNode:
			messages = append(messages, d)
		}
	}
	used, recursive := usedTypes(messages, o.pkg)
	for _, m := range messages {
		info := file.NodeInfo(m)
		found := protoMessage{name: qualified(m.Name.Val, o.pkg), start: info.Start(), used: used[m.Name.Val], recursive: recursive[m.Name.Val]}
		for _, element := range m.Decls {
			_, isMessage := element.(*ast.MessageNode)
			found.nests = found.nests || isMessage
		}
		for comments, i := info.LeadingComments(), 0; i < comments.Len(); i++ {
			found.marked = found.marked || strings.Contains(comments.Index(i).RawText(), rootMark)
		}
		o.messages = append(o.messages, found)
	}
	return o, nil
}

// usedTypes returns the names that are a field's type in another message, and in their own.
func usedTypes(messages []*ast.MessageNode, pkg string) (used, recursive map[string]bool) {
	used, recursive = map[string]bool{}, map[string]bool{}
	for _, m := range messages {
		note := func(kind ast.IdentValueNode) error {
			name := strings.TrimPrefix(strings.TrimPrefix(string(kind.AsIdentifier()), "."), pkg+".")
			used[name], recursive[name] = used[name] || name != m.Name.Val, recursive[name] || name == m.Name.Val
			return nil
		}
		_ = ast.Walk(m, &ast.SimpleVisitor{ // note never fails
			DoVisitFieldNode:   func(f *ast.FieldNode) error { return note(f.FldType) },
			DoVisitMapTypeNode: func(t *ast.MapTypeNode) error { return note(t.ValueType) },
		})
	}
	return used, recursive
}

// outline is outlineOf for a string of the document.
func (r *reader) outline(source *node) outline {
	if !source.is(jsondoc.String) {
		r.fail(source.place, "a Protobuf schema must be the text of a .proto file, or a $ref to one, and this is %s", source.kind)
	}
	if !r.spend(source.place, 4*len(source.text), 0) {
		return outline{}
	}
	o, err := outlineOf(source.text)
	if fault, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
		r.fail(source.lineOf(fault.GetPosition().Line), "%w", fault.Unwrap())
	} else if err != nil {
		r.fail(source.place, "%w", err)
	}
	return o
}

// protoText returns a .proto file without the lines that only mark the payload, so that
// two messages that each mark their own type share one file.
func protoText(source *node) (t text) {
	for i, line := range strings.Split(strings.TrimRight(source.text, "\n"), "\n") {
		if strings.TrimSpace(line) != "// "+rootMark {
			t.startLine(source.lineOf(i+1), 0)
			t.content = append(t.content, line...)
		}
	}
	t.content = append(t.content, '\n')
	return t
}

func (r *reader) extractProtobuf(p payload, name string) *schemaFile {
	o := r.outline(p.schema)
	f := &schemaFile{text: protoText(p.schema), extension: ".proto", typeName: p.pick}
	if f.typeName == "" {
		f.typeName = r.payloadMessage(o, p.schema, name)
	}
	if f.base = p.schema.fileName(); f.base == "" && len(o.messages) > 0 {
		f.base = simpleName(o.messages[0].name)
	}
	r.addImports(f, o, p.schema, p.imports)
	return f
}

// payloadMessage returns the message that is marked, or else has the name of the
// document's message, or else is the only one that no other uses.
func (r *reader) payloadMessage(o outline, source *node, name string) string {
	for _, fits := range []func(protoMessage) bool{
		func(m protoMessage) bool { return m.marked },
		func(m protoMessage) bool { return m.name == name || strings.EqualFold(simpleName(m.name), name) },
		func(m protoMessage) bool { return !m.used },
	} {
		if found := slices.DeleteFunc(slices.Clone(o.messages), func(m protoMessage) bool { return !fits(m) }); len(found) == 1 {
			return found[0].name
		}
	}
	if len(o.messages) == 0 {
		r.fail(source.place, "the Protobuf schema declares no message: add the payload's")
	}
	r.fail(source.place, "the Protobuf schema has several messages, and none is named %s: put the comment // %s above the one that is the payload", spelling.Quote(name), rootMark)
	return ""
}

// addImports finds what source imports: in the document, or else in the folder of its
// file or one above that.
func (r *reader) addImports(f *schemaFile, o outline, source, inDocument *node) {
	for _, statement := range o.imports {
		name, at := statement.Name.AsString(), source.lineOf(o.file.NodeInfo(statement).Start().Line)
		if slices.ContainsFunc(f.imports, func(known importedFile) bool { return known.path == name }) {
			continue
		}
		imported := inDocument.get(name)
		if imported == nil && strings.HasPrefix(name, "google/protobuf/") {
			continue
		}
		if path.Clean(name) != name || !filepath.IsLocal(name) || extension(name) != ".proto" || strings.ContainsAny(name, `\:`) {
			r.fail(at, "the import %s is not the path of a .proto file below an import folder: write it with forward slashes, and without . or ..", spelling.Quote(name))
		}
		if inDocument == nil {
			imported = r.findImport(at, name)
		}
		if imported == nil {
			continue // the compiler has it built in, or says that it is missing
		}
		if f.imports = append(f.imports, importedFile{name, protoText(imported)}); len(f.imports) >= schemas.MaxFiles {
			r.fail(at, "the schema imports more than the limit of %d files", schemas.MaxFiles)
		}
		r.addImports(f, r.outline(imported), imported, inDocument)
	}
}

func (r *reader) findImport(from place, name string) *node {
	dir := filepath.Dir(from.file.path)
	for range maxFoldersUp {
		if f := r.open(from, filepath.Join(dir, name)); f != nil {
			return f.root
		}
		dir = filepath.Join(dir, "..")
	}
	return nil
}
