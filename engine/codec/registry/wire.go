package registry

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
)

// In the wire format, a zero and a schema's id come before the payload. A header may hold
// those instead, or a one and a GUID. It then also holds any indexes of a Protobuf message.
const (
	idMagic, idSize     = 0, 1 + 4
	guidMagic, guidSize = 1, 1 + 16
)

// A schemaID has either a number, which is above zero, or a GUID.
type schemaID struct {
	number int32
	guid   uuid.UUID
}

func (id schemaID) String() string {
	if id.number != 0 {
		return fmt.Sprint("schema ", id.number)
	}
	return "schema " + id.guid.String()
}

func withID(id int, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(make([]byte, 0, idSize+len(payload)), idMagic), uint32(id)), payload...)
}

// cutID reports whether b begins with a schema's id. No registry gives out 0, and every
// small number that is written in eight bytes begins that way.
func cutID(b []byte) (_ schemaID, rest []byte, found bool) {
	if len(b) < idSize || b[0] != idMagic {
		return schemaID{}, nil, false
	}
	number := binary.BigEndian.Uint32(b[1:])
	return schemaID{number: int32(number)}, b[idSize:], number > 0 && number <= math.MaxInt32
}

// split returns the schema's id and the payload of a value or a key, given the header that
// may hold the id. The error is the end of a sentence about the value or the key.
func split(b, header []byte) (schemaID, []byte, error) {
	if header == nil {
		id, payload, found := cutID(b)
		if !found {
			return id, nil, fmt.Errorf("does not begin with a schema's id: it %s", looksLike(b))
		}
		return id, payload, nil
	}
	if id, indexes, found := cutID(header); found {
		return id, slices.Concat(indexes, b), nil
	}
	if len(header) < guidSize || header[0] != guidMagic {
		return schemaID{}, nil, fmt.Errorf("has a header for its schema's id, which holds neither an id nor a GUID, but %.20x", header)
	}
	return schemaID{guid: uuid.UUID(header[1:guidSize])}, slices.Concat(header[guidSize:], b), nil
}

// looksLike guesses the format of what is not in the wire format.
func looksLike(b []byte) string {
	text := bytes.TrimPrefix(b, []byte("\ufeff"))
	isBinary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	switch isJSON := json.Valid(text); {
	case len(b) == 0:
		return "is empty"
	case b[0] == idMagic && len(b) < idSize:
		return "is cut short inside the id, or is a number in binary"
	case bytes.HasPrefix(b, []byte("Obj\x01")):
		return "looks like an Avro container file"
	case bytes.HasPrefix(b, []byte("\xc3\x01")):
		return "looks like Avro's single-object encoding"
	case bytes.HasPrefix(b, []byte("\x1f\x8b")):
		return "looks like gzip"
	case bytes.HasPrefix(b, []byte("\xff\xfe")), bytes.HasPrefix(b, []byte("\xfe\xff")):
		return "looks like text in UTF-16"
	case isJSON && bytes.Contains(b, []byte(`"specversion"`)):
		return "looks like a CloudEvent in structured mode, in plain JSON"
	case isJSON:
		return "looks like plain JSON"
	case utf8.Valid(text) && !bytes.ContainsFunc(text, isBinary) && (b[0] != '\n' || !isProtobuf(b)): // a newline is also the tag of field 1
		return "looks like text"
	case isProtobuf(b):
		return "looks like Protobuf without the registry's prefix"
	case b[0] == idMagic:
		return "begins with a zero, and then with no number that a registry gives out, as Apicurio's own 8-byte ids do"
	}
	return fmt.Sprintf("is binary, perhaps Avro without the registry's prefix, and begins with % .8x", b)
}

// isProtobuf reports whether b is a whole number of Protobuf fields.
func isProtobuf(b []byte) bool {
	const varint, fixed64, delimited, fixed32 = 0, 1, 2, 5
	for len(b) > 0 {
		tag, n := binary.Uvarint(b)
		if n <= 0 || tag>>3 == 0 {
			return false
		}
		b = b[n:]
		var size uint64
		switch tag & 7 {
		case fixed64:
			size = 8
		case fixed32:
			size = 4
		case varint, delimited:
			if size, n = binary.Uvarint(b); n <= 0 {
				return false
			}
			if b = b[n:]; tag&7 == varint {
				size = 0
			}
		default:
			return false
		}
		if size > uint64(len(b)) {
			return false
		}
		b = b[size:]
	}
	return true
}
