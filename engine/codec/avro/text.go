package avro

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// textual reports whether a Go string holds the type's values as text, rather than as bytes.
func textual(t *avsc.Type) bool {
	return t.Kind == avsc.String || t.Kind == avsc.Enum || t.Logical == avsc.UUID || t.Logical == avsc.Decimal
}

// appendText appends a value of a textual type.
func appendText(out []byte, t *avsc.Type, text string) ([]byte, error) {
	switch {
	case t.Kind == avsc.Enum:
		return appendSymbol(out, t, text)
	case t.Logical == avsc.Decimal:
		d, err := ParseDecimal(text)
		if err != nil {
			return out, err
		}
		return appendDecimal(out, t, d)
	case t.Logical == avsc.UUID:
		id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		if err != nil || len(id) != 16 || !strings.EqualFold(formatUUID(id), text) {
			return out, fmt.Errorf("%.40q is not a UUID", text)
		}
		if t.Kind == avsc.Fixed {
			return append(out, id...), nil
		}
	case !utf8.ValidString(text):
		return out, errNotUTF8
	}
	return avsc.AppendSized(out, text), nil
}

// textOf reads a value of a textual type.
func (r *reader) textOf(t *avsc.Type) string {
	switch {
	case t.Kind == avsc.Enum:
		return r.symbol(t)
	case t.Logical == avsc.Decimal:
		return r.decimal(t).String()
	}
	content := r.bytes(t)
	if t.Kind == avsc.Fixed && r.err == nil {
		return formatUUID(content)
	}
	return string(content)
}

func formatUUID(id []byte) string {
	digits := hex.EncodeToString(id)
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}
