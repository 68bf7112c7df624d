package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
)

// maxDigits limits a decimal's digits on each side of the point, as converting a huge one is slow.
const maxDigits = 1000

var errDigits = fmt.Errorf("the number has more than %d digits before or after its point", maxDigits)

// Decimal is an exact decimal number, and its zero value is 0. Equal numbers are ==, so
// 12.50 prints as 12.5. To compute with one, use [Decimal.Rat] and [DecimalFromRat].
type Decimal struct {
	negative bool
	digits   string // with no zero at either end
	exponent int    // the number is digits × 10^exponent
}

// NewDecimal returns unscaled × 10^-scale. So NewDecimal(1250, 2) is 12.50.
func NewDecimal(unscaled int64, scale int) Decimal {
	return decimalOf(strconv.FormatInt(unscaled, 10), -scale)
}

func decimalOf(integer string, exponent int) Decimal {
	integer, negative := strings.CutPrefix(integer, "-")
	trimmed := strings.TrimRight(integer, "0")
	if trimmed == "" {
		return Decimal{}
	}
	return Decimal{negative, strings.TrimLeft(trimmed, "0"), exponent + len(integer) - len(trimmed)}
}

// ParseDecimal parses a number such as "-12.50" or "1e3".
func ParseDecimal(text string) (Decimal, error) {
	mantissa, power := text, "0"
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		mantissa, power = text[:i], text[i+1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimPrefix(whole, "-") + fraction
	exponent, err := strconv.ParseInt(power, 10, 24)
	if digits == "" || strings.Trim(digits, "0123456789") != "" || errors.Is(err, strconv.ErrSyntax) {
		return Decimal{}, fmt.Errorf("%.40q is not a decimal number", text)
	}
	// An exponent that is out of range has been clamped, and is still too large.
	return decimalOf(whole+fraction, int(exponent)-len(fraction)).checked()
}

// DecimalFromRat fails for a number such as 1/3, whose digits do not end. To round one,
// pass r.FloatString(scale) to [ParseDecimal].
func DecimalFromRat(r *big.Rat) (Decimal, error) {
	scale, exact := r.FloatPrec()
	if !exact {
		return Decimal{}, fmt.Errorf("%.40s has no exact decimal form: round it first", r.String())
	}
	return ParseDecimal(r.FloatString(scale))
}

func (d Decimal) checked() (Decimal, error) {
	if d.exponent < -maxDigits || d.exponent > maxDigits-len(d.digits) {
		return Decimal{}, errDigits
	}
	return d, nil
}

// Rat returns the number as a new big.Rat.
func (d Decimal) Rat() *big.Rat {
	r, _ := new(big.Rat).SetString(d.String())
	return r
}

// String returns the number without an exponent.
func (d Decimal) String() string { return d.format(d.scale()) }

// scale returns how many digits follow the point.
func (d Decimal) scale() int { return max(0, -d.exponent) }

// format returns the number with at least d.scale() digits after the point.
func (d Decimal) format(scale int) string {
	text := d.digits + strings.Repeat("0", d.exponent+scale)
	text = strings.Repeat("0", max(0, scale+1-len(text))) + text
	if scale > 0 {
		text = text[:len(text)-scale] + "." + text[len(text)-scale:]
	}
	if d.negative {
		return "-" + text
	}
	return text
}

// MarshalText returns what String does.
func (d Decimal) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what ParseDecimal does.
func (d *Decimal) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDecimal(string(text))
	return err
}

// MarshalJSON returns a JSON number.
func (d Decimal) MarshalJSON() ([]byte, error) { return d.MarshalText() }

// UnmarshalJSON reads a JSON number, or a string that holds one.
func (d *Decimal) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	return d.UnmarshalText(bytes.Trim(text, `"`))
}

// fits returns an error unless the type holds the number exactly.
func (d Decimal) fits(t *avsc.Type) error {
	if _, err := d.checked(); err != nil || t.Precision == 0 {
		return err
	}
	if d.scale() > t.Scale {
		return fmt.Errorf("%.40s has %d digits after the point, but the decimal's scale is %d", d, d.scale(), t.Scale)
	}
	if d.digits != "" && len(d.digits)+d.exponent+t.Scale > t.Precision {
		return fmt.Errorf("%.40s is too large for a decimal with precision %d and scale %d", d, t.Precision, t.Scale)
	}
	return nil
}

func appendDecimal(out []byte, t *avsc.Type, d Decimal) ([]byte, error) {
	if err := d.fits(t); err != nil {
		return out, err
	}
	scale := t.Scale
	if t.Precision == 0 {
		scale = d.scale()
	}
	// The unscaled number is in two's complement, where -n has the inverted bits of n-1.
	n, _ := new(big.Int).SetString("0"+d.digits+strings.Repeat("0", d.exponent+scale), 10)
	if d.negative {
		n.Sub(n, big.NewInt(1))
	}
	content := n.FillBytes(make([]byte, max(t.Size, n.BitLen()/8+1)))
	if d.negative {
		for i := range content {
			content[i] = ^content[i]
		}
	}
	if t.Precision == 0 {
		content = binary.AppendVarint(avsc.AppendSized(nil, content), int64(scale))
	}
	return appendBytes(out, t, content)
}

func (r *reader) decimal(t *avsc.Type) Decimal {
	content, scale := r.bytes(t), int64(t.Scale)
	if t.Precision == 0 {
		inner := newReader(content)
		content, scale = inner.take(inner.long()), inner.long()
		r.fail(inner.finish())
	}
	n := new(big.Int).SetBytes(content)
	if len(content) > 0 && content[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(content))))
	}
	const bitsPerDigit = 4 // at most
	if n.BitLen() > 2*maxDigits*bitsPerDigit || int64(int32(scale)) != scale {
		r.fail(errDigits)
		return Decimal{}
	}
	d := decimalOf(n.String(), -int(scale))
	if r.fail(d.fits(t)); r.err != nil {
		return Decimal{}
	}
	return d
}
