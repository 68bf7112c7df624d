package protobuf

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

var (
	errMalformed = errors.New("the bytes are cut short, or are not Protobuf")
	errList      = errors.New("was written as a list, and would be read as one value")
	errNotText   = errors.New("was written as bytes, and a string can hold only UTF-8")
)

// fieldError is a fault in the field at a path such as lines.price.units.
type fieldError struct {
	path  string
	cause error
}

func (e *fieldError) Error() string { return "field " + e.path + ": " + e.cause.Error() }

func within(name protoreflect.Name, err error) *fieldError {
	if inner := (*fieldError)(nil); errors.As(err, &inner) {
		if errors.Is(inner.cause, errDepth) {
			return &fieldError{string(name), errDepth} // the whole path would fill a screen
		}
		return &fieldError{string(name) + "." + inner.path, inner.cause}
	}
	return &fieldError{string(name), err}
}

// check returns an error if reading an encoded message would change or lose a value. It
// allocates nothing for a length that the bytes claim.
func (p *plan) check(body []byte, depth int) error {
	if depth > maxDepth {
		return errDepth
	}
	if p.fault != nil {
		return p.fault
	}
	// singles are the fields seen so far that another value could overwrite.
	singles := make([]*fieldPlan, 0, 8)
	for len(body) > 0 {
		number, wire, n := protowire.ConsumeTag(body)
		if n < 0 || number > protowire.MaxValidNumber {
			return errMalformed
		}
		body = body[n:]
		field := p.fields[number]
		if n = protowire.ConsumeFieldValue(number, wire, body); n < 0 {
			if field != nil {
				return within(field.name, errMalformed)
			}
			return errMalformed
		}
		value := body[:n]
		body = body[n:]
		if field == nil {
			continue // the reader keeps it as an unknown field
		}
		err := field.check(number, wire, value, depth)
		if err == nil && (field.readsOneof != nil || field.wroteList && !field.readsList) {
			singles, err = field.claim(singles)
		}
		if err != nil {
			return within(field.name, err)
		}
	}
	return nil
}

// claim adds the field to those seen, unless it would overwrite one that the writer kept.
func (f *fieldPlan) claim(seen []*fieldPlan) ([]*fieldPlan, error) {
	for _, other := range seen {
		switch {
		case other == f && f.wroteList:
			return nil, errList
		case other == f:
			return seen, nil
		case f.readsOneof != nil && other.readsOneof == f.readsOneof && (f.wroteOneof == nil || other.wroteOneof != f.wroteOneof):
			return nil, fmt.Errorf("was written together with %s, and oneof %s can hold only one of them", other.name, f.readsOneof.Name())
		}
	}
	return append(seen, f), nil
}

// check is given a value whose length is known to be right.
func (f *fieldPlan) check(number protowire.Number, wire protowire.Type, value []byte, depth int) error {
	if f.fault != nil {
		return f.fault
	}
	packed := wire == protowire.BytesType && f.wire != wire && f.message == nil
	switch {
	case packed && f.wroteList && !f.readsList:
		return errList
	case wire != f.wire && (!packed || !f.readsList):
		return fmt.Errorf("is declared as %s, but the record holds another type", f.wrote)
	case wire == protowire.BytesType:
		value, _ = protowire.ConsumeBytes(value)
	case wire == protowire.StartGroupType:
		value, _ = protowire.ConsumeGroup(number, value)
	}
	switch {
	case f.message != nil:
		return f.message.check(value, depth+1)
	case f.wire != protowire.BytesType:
		return f.checkNumbers(value)
	case f.wrote == protoreflect.BytesKind && f.reads == protoreflect.StringKind && !utf8.Valid(value):
		return errNotText
	}
	return nil
}

// checkNumbers checks one number, or a packed list of them.
func (f *fieldPlan) checkNumbers(values []byte) error {
	for len(values) > 0 {
		var raw uint64
		var n int
		switch f.wire {
		case protowire.VarintType:
			raw, n = protowire.ConsumeVarint(values)
		case protowire.Fixed64Type:
			raw, n = protowire.ConsumeFixed64(values)
		default:
			var half uint32
			half, n = protowire.ConsumeFixed32(values)
			raw = uint64(half)
		}
		if n < 0 {
			return errMalformed
		}
		values = values[n:]
		wrote, intact := decodeInteger(f.wrote, raw)
		if !intact {
			return fmt.Errorf("is declared as %s, but the record holds a number outside that range", f.wrote)
		}
		if f.wrote != f.reads {
			if reads, _ := decodeInteger(f.reads, raw); reads != wrote {
				return fmt.Errorf("%s was written as %s, and does not fit %s", wrote, f.wrote, f.reads)
			}
		}
		if len(f.renumbered) > 0 && f.renumbered[int32(raw)] != nil {
			return f.renumbered[int32(raw)]
		}
	}
	return nil
}

// integer holds any int64 or uint64.
type integer struct {
	bits     uint64
	negative bool
}

func signed(v int64) integer { return integer{uint64(v), v < 0} }

func (i integer) String() string {
	if i.negative {
		return strconv.FormatInt(int64(i.bits), 10)
	}
	return strconv.FormatUint(i.bits, 10)
}

// decodeInteger reads raw as the protobuf library does, and says whether all its bits count.
func decodeInteger(kind protoreflect.Kind, raw uint64) (value integer, intact bool) {
	short := raw <= math.MaxUint32
	switch kind {
	case protoreflect.BoolKind:
		return integer{bits: min(raw, 1)}, raw <= 1
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return signed(int64(int32(raw))), short || int64(int32(raw)) == int64(raw)
	case protoreflect.Uint32Kind:
		return integer{bits: uint64(uint32(raw))}, short
	case protoreflect.Sint32Kind:
		return signed(protowire.DecodeZigZag(raw & math.MaxUint32)), short
	case protoreflect.Sint64Kind:
		return signed(protowire.DecodeZigZag(raw)), true
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return signed(int64(raw)), true
	}
	return integer{bits: raw}, true
}
