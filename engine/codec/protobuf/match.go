package protobuf

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/kgen/kgen/engine/codec"
)

// Matches lets a message move to another package. With another name it is another event,
// however alike the fields are.
func (s *schema) Matches(typeName, writerType string) bool {
	declared, ok := s.messages[typeName]
	if !ok || typeName == writerType {
		return ok
	}
	return strings.HasSuffix("."+writerType, "."+localName(declared.descriptor)) && !s.knows(protoreflect.FullName(writerType))
}

// accepts is Matches with the writer's schema at hand. If either schema has both messages,
// they are not one message that moved.
func (s *schema) accepts(wanted protoreflect.MessageDescriptor, writer *schema, written protoreflect.MessageDescriptor) bool {
	return written.FullName() == wanted.FullName() ||
		localName(written) == localName(wanted) && !s.knows(written.FullName()) && !writer.knows(wanted.FullName())
}

func (s *schema) knows(name protoreflect.FullName) bool {
	_, err := s.files.FindDescriptorByName(name)
	return err == nil
}

// localName is a message's name within its package, such as Order.Line.
func localName(message protoreflect.MessageDescriptor) string {
	return strings.TrimPrefix(string(message.FullName()), string(message.ParentFile().Package())+".")
}

// CheckReads implements [codec.Checker].
func (s *schema) CheckReads(typeName string, writer codec.Compiled) error {
	declared, err := s.message(typeName)
	if err != nil {
		return err
	}
	from, ok := writer.(*schema)
	if !ok {
		return errLanguage
	}
	for _, written := range from.messages { // at most one is accepted
		if s.accepts(declared.descriptor, from, written.descriptor) {
			return from.plan(written.descriptor, declared.descriptor).firstRisk(map[*plan]bool{})
		}
	}
	return fmt.Errorf("%w: %s", codec.ErrNoSuchType, typeName)
}

// firstRisk returns an error that check would return for some record.
func (p *plan) firstRisk(seen map[*plan]bool) error {
	if seen[p] || p.fault != nil {
		return p.fault
	}
	seen[p] = true
	var singles []*fieldPlan
	for _, number := range slices.Sorted(maps.Keys(p.fields)) {
		field := p.fields[number]
		if field.undeclared {
			continue
		}
		err := field.firstRisk(seen)
		if err == nil && field.readsOneof != nil {
			singles, err = field.claim(singles)
		}
		if err != nil {
			return within(field.name, err)
		}
	}
	return p.missing
}

func (f *fieldPlan) firstRisk(seen map[*plan]bool) error {
	switch {
	case f.fault != nil:
		return f.fault
	case f.wroteList && !f.readsList:
		return errList
	case f.message != nil:
		return f.message.firstRisk(seen)
	case len(f.renumbered) > 0:
		return f.renumbered[slices.Min(slices.Collect(maps.Keys(f.renumbered)))]
	case f.wrote == protoreflect.BytesKind && f.reads == protoreflect.StringKind:
		return errNotText
	case f.wire == protowire.BytesType:
		return nil
	}
	// If one type's range exceeds another's, one of these shows it.
	for _, raw := range []uint64{math.MaxInt32, math.MaxUint32, math.MaxInt64, math.MaxUint64} {
		if f.wire == protowire.Fixed32Type {
			raw &= math.MaxUint32
		}
		wrote, intact := decodeInteger(f.wrote, raw)
		// A negative int32 is written as ten bytes. Five are only tolerated.
		short := f.wire == protowire.VarintType && family(f.wrote) == protoreflect.Int64Kind && wrote.bits != raw
		if reads, _ := decodeInteger(f.reads, raw); intact && !short && reads != wrote {
			return fmt.Errorf("is written as %s, and %s would not fit %s", f.wrote, wrote, f.reads)
		}
	}
	return nil
}
