// Package protofile parses .proto files, and has the ones that a schema may import without
// supplying them. The codec and kgen's generator of types share it, so that they agree.
package protofile

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxOptionDepth limits the nesting of an option's value. The compiler limits that of
// messages itself, to 31.
const maxOptionDepth = 64

// Parse returns a file's syntax tree. A fault in the text is a [reporter.ErrorWithPos].
func Parse(name, text string) (file *ast.FileNode, err error) {
	defer func() {
		// The parser panics on some broken files, after it has reported what is wrong.
		if p := recover(); p != nil && err == nil {
			err = fmt.Errorf("the parser failed: %v", p)
		}
	}()
	handler := reporter.NewHandler(reporter.NewReporter(func(first reporter.ErrorWithPos) error {
		err = first
		return first
	}, nil))
	if file, err = parser.Parse(name, strings.NewReader(text), handler); err != nil {
		return nil, err
	}
	depth := 0
	count := func(step int) func(ast.Node) error {
		return func(node ast.Node) error {
			switch node.(type) {
			case *ast.MessageLiteralNode, *ast.ArrayLiteralNode:
				depth += step
			}
			if depth > maxOptionDepth {
				return reporter.Errorf(file.NodeInfo(node), "an option's value is nested more than %d deep", maxOptionDepth)
			}
			return nil
		}
	}
	return file, ast.Walk(file, ast.NoOpVisitor{}, ast.WithBefore(count(1)), ast.WithAfter(count(-1)))
}

var standard = protocompile.WithStandardImports(protocompile.ResolverFunc(func(string) (protocompile.SearchResult, error) {
	return protocompile.SearchResult{}, fs.ErrNotExist
}))

// WellKnown returns a file that comes with protoc, such as google/protobuf/timestamp.proto,
// or nil.
func WellKnown(name string) protoreflect.FileDescriptor {
	found, _ := standard.FindFileByPath(name)
	return found.Desc
}

// Plain returns a protobuf library's error without the prefix "proto:", whose spacing that
// library varies from build to build.
func Plain(err error) error {
	if text, ok := strings.CutPrefix(err.Error(), "proto:"); ok {
		return errors.New(strings.TrimSpace(text))
	}
	return err
}
