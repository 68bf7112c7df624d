package protobuf

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// plan says what to check in a message that one descriptor wrote and another will read.
type plan struct {
	fields map[protowire.Number]*fieldPlan
	// fault is set if no such message can be read, whichever fields it has.
	fault error
	// missing is set if the reader requires a field that the writer lacks. The protobuf
	// library checks that for each record.
	missing error
	// recursive is set, in the outermost plan, if some message can contain its own type.
	recursive bool
}

// fieldPlan is the part of a plan for one field number.
type fieldPlan struct {
	name protoreflect.Name
	// undeclared is set if only the reader has the field. A record may hold it all the same,
	// if its producer passed on unknown fields.
	undeclared bool
	// fault is set if no value of the field can be read. A record without it still can.
	fault        error
	wrote, reads protoreflect.Kind
	wire         protowire.Type
	// wroteList and readsList say on which side the field is repeated.
	wroteList, readsList bool
	// wroteOneof and readsOneof are nil for a field that is in no oneof.
	wroteOneof, readsOneof protoreflect.OneofDescriptor
	message                *plan
	// renumbered has the enum numbers that the reader would take for another value.
	renumbered map[int32]error
}

type pair struct {
	writer, reader protoreflect.MessageDescriptor
}

func (s *schema) plan(writer, reader protoreflect.MessageDescriptor) *plan {
	key := pair{writer, reader}
	if cached, ok := s.plans.Load(key); ok {
		return cached.(*plan)
	}
	p := planner{plans: map[pair]*plan{}, open: map[pair]bool{}}
	made := p.message(writer, reader)
	made.recursive = p.recursive
	s.plans.Store(key, made)
	return made
}

type planner struct {
	plans     map[pair]*plan
	open      map[pair]bool // the plans that are being made
	recursive bool
}

func (p *planner) message(writer, reader protoreflect.MessageDescriptor) *plan {
	key := pair{writer, reader}
	p.recursive = p.recursive || p.open[key] || writer.ExtensionRanges().Len() > 0
	if made := p.plans[key]; made != nil {
		return made
	}
	made := &plan{fields: map[protowire.Number]*fieldPlan{}}
	p.plans[key], p.open[key] = made, true
	defer delete(p.open, key)

	if !related(writer, reader) {
		made.fault = fmt.Errorf("was written as a %s, and cannot be read as a %s", writer.FullName(), reader.FullName())
	}
	for i := range reader.Fields().Len() {
		r := reader.Fields().Get(i)
		w := writer.Fields().ByNumber(r.Number())
		undeclared := w == nil
		if undeclared {
			w = r
			if r.Cardinality() == protoreflect.Required {
				made.missing = within(r.Name(), errors.New("is required, and the writer doesn't have it"))
			}
		}
		field := p.field(w, r)
		field.undeclared = undeclared
		made.fields[r.Number()] = field
		if err := field.renumbered[0]; err != nil && !w.HasPresence() && !w.IsList() {
			made.fault = within(field.name, err) // a zero is not written, so check would miss it
		}
	}
	for i := range writer.Fields().Len() {
		w := writer.Fields().Get(i)
		oldNumberInUse := reader.Fields().ByNumber(w.Number()) != nil
		if !oldNumberInUse && w.Message() != nil {
			p.message(w.Message(), w.Message()) // only to learn whether it is recursive
		}
		namesake := reader.Fields().ByName(w.Name())
		if namesake == nil || namesake.Number() == w.Number() {
			continue
		}
		// Replacing a field is safe if one side keeps both numbers, or the reader reserves
		// the old one. Otherwise the value lands in another field, or in none.
		moved := within(w.Name(), fmt.Errorf("was written as number %d, and would be read as number %d", w.Number(), namesake.Number()))
		switch newNumberInUse := writer.Fields().ByNumber(namesake.Number()) != nil; {
		case oldNumberInUse && newNumberInUse:
			made.fault = moved
		case !oldNumberInUse && !newNumberInUse && !reader.ReservedRanges().Has(w.Number()):
			made.fields[w.Number()] = &fieldPlan{name: w.Name(), fault: moved.cause}
		}
	}
	return made
}

// related says whether two messages are versions of one. If their names differ, they must
// share a field, and agree on the names of all that they share.
func related(writer, reader protoreflect.MessageDescriptor) bool {
	if writer.FullName() == reader.FullName() || writer.IsMapEntry() {
		return true
	}
	if isWellKnown(writer) && isWellKnown(reader) && (writer.Fields().Len() != 1 || reader.Fields().Len() != 1) {
		return false // a Timestamp has the fields of a Duration
	}
	shared := writer.Fields().Len() == 0 || reader.Fields().Len() == 0
	for i := range writer.Fields().Len() {
		w := writer.Fields().Get(i)
		if r := reader.Fields().ByNumber(w.Number()); r != nil {
			if r.Name() != w.Name() {
				return false
			}
			shared = true
		}
	}
	return shared
}

func isWellKnown(message protoreflect.MessageDescriptor) bool {
	return message.FullName().Parent() == "google.protobuf"
}

func (p *planner) field(w, r protoreflect.FieldDescriptor) *fieldPlan {
	field := &fieldPlan{
		name: r.Name(), wrote: w.Kind(), reads: r.Kind(), wire: wireType(w.Kind()),
		wroteList: w.Cardinality() == protoreflect.Repeated, readsList: r.Cardinality() == protoreflect.Repeated,
		wroteOneof: w.ContainingOneof(), readsOneof: r.ContainingOneof(),
	}
	// A list may repeat a key, of which a map would keep only the last value.
	if family(w.Kind()) != family(r.Kind()) || r.IsMap() && !w.IsMap() {
		field.fault = fmt.Errorf("was written as %s, and cannot be read as %s", typeName(w), typeName(r))
	}
	switch {
	case w.Message() != nil && r.Message() != nil:
		field.message = p.message(w.Message(), r.Message())
	case w.Message() != nil:
		p.message(w.Message(), w.Message()) // only to learn whether it is recursive
	case w.Enum() != nil && r.Enum() != nil:
		field.renumbered = renumbered(w.Enum().Values(), r.Enum().Values())
	}
	return field
}

// renumbered finds the numbers whose meaning differs: one side's name for the number stands
// for another number on the other side. A value that was only renamed, or added, is fine.
func renumbered(writer, reader protoreflect.EnumValueDescriptors) map[int32]error {
	faults := map[int32]error{}
	for i := range writer.Len() {
		w := writer.Get(i)
		if namesake := reader.ByName(w.Name()); namesake != nil {
			if namesake.Number() != w.Number() {
				faults[int32(w.Number())] = fmt.Errorf("%s was written as %d, and is %d for the reader", w.Name(), w.Number(), namesake.Number())
			}
		} else if r := reader.ByNumber(w.Number()); r != nil {
			if other := writer.ByName(r.Name()); other != nil && other.Number() != w.Number() {
				faults[int32(w.Number())] = fmt.Errorf("%s would be read as %s", w.Name(), r.Name())
			}
		}
	}
	return faults
}

// family is the same for kinds that encode at least some values alike.
func family(kind protoreflect.Kind) protoreflect.Kind {
	switch kind {
	case protoreflect.BoolKind, protoreflect.EnumKind, protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind:
		return protoreflect.Int64Kind
	case protoreflect.Sint32Kind:
		return protoreflect.Sint64Kind
	case protoreflect.Sfixed32Kind:
		return protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		return protoreflect.Fixed64Kind
	case protoreflect.StringKind:
		return protoreflect.BytesKind
	}
	return kind
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch family(kind) {
	case protoreflect.Int64Kind, protoreflect.Sint64Kind:
		return protowire.VarintType
	case protoreflect.Fixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.BytesType
}

func typeName(field protoreflect.FieldDescriptor) string {
	name := field.Kind().String()
	switch {
	case field.IsMap():
		return "a map"
	case field.Message() != nil:
		name += " " + string(field.Message().FullName())
	}
	if field.IsList() {
		return "repeated " + name
	}
	return name
}
