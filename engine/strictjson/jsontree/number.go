package jsontree

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Exact returns the value of a number that [Parse] accepts.
func Exact(n json.Number) *big.Rat {
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

// Float returns the nearest float of 32 or 64 bits, as long as that has all the digits that
// were written. So a 32-bit float takes 0.1, but not 16777217.
func Float(n json.Number, bits int) (float64, error) {
	f, err := strconv.ParseFloat(string(n), bits)
	if err != nil {
		return 0, fmt.Errorf("%.40s is out of range for a %d-bit float", n, bits)
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(string(n)), "e")
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	for _, precision := range []int{-1, len(digits) - 1} {
		if Exact(json.Number(strconv.FormatFloat(f, 'e', precision, bits))).Cmp(Exact(n)) == 0 {
			return f, nil
		}
	}
	return 0, fmt.Errorf("%.40s would be rounded to %s in a %d-bit float", n, strconv.FormatFloat(f, 'g', -1, bits), bits)
}
