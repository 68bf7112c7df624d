package jsonschema

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"

	jscodec "github.com/kgen/kgen/engine/codec/jsonschema"
	"github.com/kgen/kgen/engine/strictjson"
	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

func (b *bundle) format(parts []*schema) string {
	for _, s := range parts {
		if slices.Contains(b.origin(s).assertions, "format") {
			return stringAt(b.origin(s).node, "format")
		}
	}
	return ""
}

func (b *builder) scalar(t *goType) {
	switch t.kinds {
	case boolKind:
		t.base = "bool"
	case stringKind:
		b.text(t)
	default:
		b.number(t)
	}
}

func (b *builder) text(t *goType) {
	t.base, t.keywords = "string", b.sizes(t, "Length")
	patterned := false
	for _, s := range t.parts {
		if s.Pattern == nil {
			continue
		}
		_, tagged := t.keyword("pattern")
		if pattern, err := jscodec.GoPattern(s.Pattern.String()); err == nil && !tagged {
			t.keywords = append(t.keywords, tag{"pattern", pattern.String()})
		}
		patterned = true
	}
	// A time.Time is written in its own spelling, which a pattern or a length may not allow.
	if b.format(t.parts) == "date-time" && !patterned && len(t.keywords) == 0 {
		t.base = "time.Time"
	}
}

// sizes returns the tightest limits on a length, such as minItems and maxItems.
func (b *builder) sizes(t *goType, of string) (keywords []tag) {
	var least, most []int
	for _, s := range t.parts {
		limits := map[string][2]*int{
			"Length": {s.MinLength, s.MaxLength}, "Items": {s.MinItems, s.MaxItems}, "Properties": {s.MinProperties, s.MaxProperties},
		}[of]
		if limits[0] != nil && *limits[0] > 0 {
			least = append(least, *limits[0])
		}
		if limits[1] != nil {
			most = append(most, *limits[1])
		}
	}
	if least != nil {
		keywords = append(keywords, tag{"min" + of, strconv.Itoa(slices.Max(least))})
	}
	if most != nil {
		keywords = append(keywords, tag{"max" + of, strconv.Itoa(slices.Min(most))})
	}
	return keywords
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

func (b *builder) number(t *goType) {
	var lower, upper []*big.Rat
	for i, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"} {
		var limits []*big.Rat
		for _, s := range t.parts {
			if limit := []*big.Rat{s.Minimum, s.ExclusiveMinimum, s.Maximum, s.ExclusiveMaximum, s.MultipleOf}[i]; limit != nil {
				limits = append(limits, limit)
			}
		}
		if limits == nil {
			continue
		}
		tightest := slices.MaxFunc(limits, (*big.Rat).Cmp)
		switch keyword {
		case "minimum", "exclusiveMinimum":
			lower = append(lower, tightest)
		case "maximum", "exclusiveMaximum":
			tightest = slices.MinFunc(limits, (*big.Rat).Cmp)
			upper = append(upper, tightest)
		}
		t.keywords = append(t.keywords, tag{keyword, decimal(tightest)})
	}
	below := func(limits []*big.Rat, n *big.Rat) bool {
		return slices.ContainsFunc(limits, func(limit *big.Rat) bool { return limit.Cmp(n) < 0 })
	}
	above := func(limits []*big.Rat, n *big.Rat) bool {
		return slices.ContainsFunc(limits, func(limit *big.Rat) bool { return limit.Cmp(n) > 0 })
	}
	// JavaScript prints the ends of int64's range as these.
	const rounded = "9223372036854776000"
	least, _ := new(big.Rat).SetString("-" + rounded)
	most, _ := new(big.Rat).SetString(rounded)
	wide := below(lower, least) || above(upper, most)
	unsigned := above(lower, big.NewRat(-1, 1)) && !above(upper, new(big.Rat).SetUint64(math.MaxUint64))

	switch format, integer := b.format(t.parts), t.kinds == integerKind; {
	case format == "decimal" || format == "bigint" || integer && wide && !unsigned && format != "uint64":
		t.base = "json.Number"
		if _, ok := t.keyword("multipleOf"); integer && !ok {
			t.keywords = append(t.keywords, tag{"multipleOf", "1"})
		}
	case integer && (wide || format == "uint64"):
		t.base = "uint64"
	case integer:
		t.base = "int64"
	default:
		t.base = "float64"
		if format == "double" || format == "float" {
			t.keywords = append(t.keywords, tag{"format", "double"})
		}
	}
}

// addValues makes t an enum or a constant, if its values are listed.
func (b *builder) addValues(t *goType, values []value) {
	var trees []any
	seen, constants := map[string]bool{}, t.form == scalarForm && (t.kinds == stringKind || t.base == "int64")
	for _, v := range values {
		if kindOf(v.tree)&t.kinds == 0 || seen[v.key] {
			continue
		}
		seen[v.key], t.values, trees = true, append(t.values, v), append(trees, v.tree)
		if _, ok := v.tree.(json.Number); ok && t.form == scalarForm && !holds(t.base, v.tree) {
			t.base, constants = "json.Number", false
		}
	}
	if t.base == "time.Time" && trees != nil {
		t.base = "string"
	}
	switch {
	case len(trees) == 1 && t.form == scalarForm:
		t.keywords = append(t.keywords, tag{"const", tagValue(trees[0])})
	case len(trees) > 1 && constants:
		t.declared = true
	case len(trees) > 0:
		t.keywords = append(t.keywords, tag{"enum", tagValue(trees)})
	}
}

// isEnum reports whether a constant is declared for each of t's values.
func (t *goType) isEnum() bool {
	_, tagged := t.keyword("enum")
	return len(t.values) > 1 && !tagged
}

// holds reports whether a scalar Go type can hold a value of its kind.
func holds(base string, tree any) bool {
	text := jsontree.Append(nil, tree)
	switch base {
	case "int64":
		return strictjson.Unmarshal(text, new(int64)) == nil
	case "uint64":
		return strictjson.Unmarshal(text, new(uint64)) == nil
	case "float64":
		return strictjson.Unmarshal(text, new(float64)) == nil
	case "time.Time":
		text, _ := tree.(string)
		_, err := strictjson.ParseTime(text)
		return err == nil
	}
	return true
}
