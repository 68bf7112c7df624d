package protobuf

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/kgen/kgen/engine/codec/protobuf/protofile"
)

// model gives a unit to protoc-gen-go's library, as protoc would. Each unit has a request of
// its own, since two of them may declare one name.
func (l *layout) model(u *unit) (*protogen.Plugin, *protogen.File, error) {
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: []string{u.protoName}}
	l.describe(request, u, map[string]bool{})
	// In passing through bytes, options lose the compiler's dynamic types, which protogen refuses.
	encoded, err := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(request)
	if err == nil {
		err = proto.UnmarshalOptions{AllowPartial: true}.Unmarshal(encoded, request)
	}
	if err != nil {
		return nil, nil, u.errorAt(1, protofile.Plain(err))
	}
	plugin, err := protogen.Options{}.New(request)
	if err != nil {
		return nil, nil, u.errorAt(1, err)
	}
	return plugin, plugin.FilesByPath[u.protoName], nil
}

// describe adds a unit to the request, after all that it needs.
func (l *layout) describe(request *pluginpb.CodeGeneratorRequest, u *unit, done map[string]bool) {
	if done[u.protoName] {
		return
	}
	done[u.protoName] = true
	descriptor := proto.CloneOf(u.linked.FileDescriptorProto())
	descriptor.Name, descriptor.Service = &u.protoName, nil
	// The imports become direct ones, as a public import would repeat its names in Go.
	descriptor.Dependency, descriptor.PublicDependency, descriptor.WeakDependency = nil, nil, nil
	for _, needed := range u.needs {
		l.describe(request, needed, done)
		descriptor.Dependency = append(descriptor.Dependency, needed.protoName)
	}
	for _, name := range slices.Compact(slices.Sorted(maps.Values(u.uses))) {
		if known := protofile.WellKnown(name); known != nil {
			describeWellKnown(request, known, done)
			descriptor.Dependency = append(descriptor.Dependency, name)
		}
	}
	if descriptor.Options == nil {
		descriptor.Options = new(descriptorpb.FileOptions)
	}
	importPath := l.importPath(u)
	descriptor.Options.GoPackage = new(importPath + ";" + path.Base(importPath))
	if u.protoName != request.FileToGenerate[0] {
		descriptor.SourceCodeInfo = nil
	}
	for _, location := range descriptor.GetSourceCodeInfo().GetLocation() {
		location.LeadingDetachedComments = nil
		location.LeadingComments = plainComment(location.LeadingComments)
		location.TrailingComments = plainComment(location.TrailingComments)
	}
	request.ProtoFile = append(request.ProtoFile, descriptor)
}

func describeWellKnown(request *pluginpb.CodeGeneratorRequest, known protoreflect.FileDescriptor, done map[string]bool) {
	if done[known.Path()] {
		return
	}
	done[known.Path()] = true
	for i := range known.Imports().Len() {
		describeWellKnown(request, known.Imports().Get(i), done)
	}
	request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(known))
}

// plainComment makes a comment mean nothing to Go's tools. protoc-gen-go puts each line right
// after "//", where "go:generate" or "line" would be a directive.
func plainComment(comment *string) *string {
	if comment == nil {
		return nil
	}
	lines := strings.Split(*comment, "\n")
	for i, line := range lines {
		line = strings.Map(func(r rune) rune {
			if r == '\t' || unicode.IsGraphic(r) {
				return r
			}
			return -1
		}, line)
		// gofmt makes a build constraint of this one even after a space, and anywhere in a file.
		line = strings.ReplaceAll(line, "+build", "+ build")
		if line != "" && line[0] != ' ' {
			line = " " + line
		}
		lines[i] = line
	}
	return new(strings.Join(lines, "\n"))
}
