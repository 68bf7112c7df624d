package protobuf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	protowalk "github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/protobuf/protofile"
)

// The limits on a schema together with its imports.
const (
	maxFiles = 1024
	maxBytes = 16 << 20
)

func (language) Compile(root *codec.Schema) (codec.Compiled, error) {
	sources, err := collect(root)
	if err != nil {
		return nil, err
	}
	compiler := protocompile.Compiler{Resolver: sources, MaxParallelism: 1}
	linked, err := compiler.Compile(context.Background(), sources.root)
	// After an error, the compiler may still be resolving other imports.
	sources.mu.Lock()
	defer sources.mu.Unlock()
	if err != nil {
		if len(sources.missing) > 0 {
			slices.Sort(sources.missing)
			err = fmt.Errorf("%w (the schema imports %s without a reference)", err, strings.Join(sources.missing, ", "))
		}
		return nil, err
	}
	s := &schema{files: new(protoregistry.Files), declaresEntries: sources.declaresEntries, messages: map[string]indexed{}}
	if s.file, err = register(s.files, linked[0]); err != nil {
		return nil, protofile.Plain(err)
	}
	s.files.RangeFilesByPackage("google.protobuf", func(file protoreflect.FileDescriptor) bool {
		s.imitates = protofile.WellKnown(file.Path()) == nil
		return !s.imitates
	})
	s.types = dynamicpb.NewTypes(s.files)
	s.index(s.file.Messages(), nil)
	return s, nil
}

// register rebuilds a file and its imports with the protobuf library's own descriptors, which
// are validated, and faster than the compiler's.
func register(files *protoregistry.Files, file protoreflect.FileDescriptor) (protoreflect.FileDescriptor, error) {
	if done, err := files.FindFileByPath(file.Path()); err == nil {
		return done, nil
	}
	for i := range file.Imports().Len() {
		if _, err := register(files, file.Imports().Get(i).FileDescriptor); err != nil {
			return nil, err
		}
	}
	if known := protofile.WellKnown(file.Path()); known != nil {
		return known, files.RegisterFile(known)
	}
	rebuilt, err := protodesc.NewFile(file.(linker.Result).FileDescriptorProto(), files)
	if err != nil {
		return nil, err
	}
	return rebuilt, files.RegisterFile(rebuilt)
}

// sources gives the compiler the files of one schema.
type sources struct {
	root  string
	texts map[string]string

	mu              sync.Mutex
	missing         []string
	declaresEntries bool
}

// collect lists a schema's imports. Where two have one name, the nearer one counts.
func collect(root *codec.Schema) (*sources, error) {
	// A registry doesn't name the root, and any plain name might be that of an import.
	s := &sources{root: "<schema>", texts: map[string]string{}}
	size := 0
	for queue := []*codec.Schema{{Name: s.root, Text: root.Text, Imports: root.Imports}}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if _, seen := s.texts[next.Name]; seen {
			continue
		}
		s.texts[next.Name] = next.Text
		if size += len(next.Text); size > maxBytes || len(s.texts) > maxFiles {
			return nil, fmt.Errorf("the schema and its imports are more than %d files or %d MiB", maxFiles, maxBytes>>20)
		}
		queue = append(queue, next.Imports...)
	}
	return s, nil
}

func (s *sources) FindFileByPath(name string) (protocompile.SearchResult, error) {
	if known := protofile.WellKnown(name); known != nil {
		return protocompile.SearchResult{Desc: known}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	text, ok := s.texts[name]
	if !ok {
		if text, ok = protofile.BuiltIn(name); !ok {
			// The file is taken as empty, which does no harm if it only defines options.
			s.missing = append(s.missing, name)
		}
	}
	// Text is never base64, since each declaration has a semicolon or a brace.
	if binary, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text)); err == nil && len(binary) > 0 {
		file := new(descriptorpb.FileDescriptorProto)
		if err := (proto.UnmarshalOptions{RecursionLimit: maxDepth}).Unmarshal(binary, file); err != nil {
			return protocompile.SearchResult{}, errors.New(name + " is neither a .proto file nor the base64 of a FileDescriptorProto")
		}
		file.Name = &name
		addJSONNames(file)
		s.declaresEntries = s.declaresEntries || name == s.root
		s.dropCustomOptions(name, file.ProtoReflect())
		return protocompile.SearchResult{Proto: file}, nil
	}
	tree, err := protofile.Parse(name, text)
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	// Validation is left to register. The parser's own would refuse "option map_entry", with
	// which a registry prints a map that it was given as a descriptor.
	parsed, err := parser.ResultFromAST(tree, false, reporter.NewHandler(nil))
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	s.dropCustomOptions(name, parsed.FileDescriptorProto().ProtoReflect())
	return protocompile.SearchResult{ParseResult: parsed}, nil
}

// addJSONNames gives each field its usual name in JSON, unless it has one. Python's
// descriptors leave those out, and the compiler then takes them all for "".
func addJSONNames(file *descriptorpb.FileDescriptorProto) {
	_ = protowalk.DescriptorProtos(file, func(_ protoreflect.FullName, declaration proto.Message) error { // fails only if this does
		if field, ok := declaration.(*descriptorpb.FieldDescriptorProto); ok && field.JsonName == nil {
			field.JsonName = new(underscores.ReplaceAllStringFunc(field.GetName(), func(match string) string {
				return strings.ToUpper(strings.TrimLeft(match, "_"))
			}))
		}
		return nil
	})
}

var underscores = regexp.MustCompile(`_+[a-z]?`)

// dropCustomOptions removes the options that are extensions. They never change the encoding,
// and may be defined in a file that is missing, or newer than ours.
func (s *sources) dropCustomOptions(file string, descriptor protoreflect.Message) {
	descriptor.SetUnknown(nil)
	descriptor.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsExtension():
			descriptor.Clear(field)
		case field.Name() == "uninterpreted_option":
			list, kept := value.List(), 0
			for i := range list.Len() {
				parts := list.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption).GetName()
				if len(parts) == 0 || slices.ContainsFunc(parts, (*descriptorpb.UninterpretedOption_NamePart).GetIsExtension) {
					continue
				}
				s.declaresEntries = s.declaresEntries || file == s.root && parts[0].GetNamePart() == "map_entry"
				list.Set(kept, list.Get(i))
				kept++
			}
			list.Truncate(kept)
		default:
			for child := range children(field, value) {
				s.dropCustomOptions(file, child)
			}
		}
		return true
	})
}
