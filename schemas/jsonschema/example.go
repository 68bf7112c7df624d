package jsonschema

import (
	"cmp"
	"iter"
	"math/big"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
	"github.com/kgen/kgen/internal/jsondoc"
)

// The limits on making up an example.
const (
	maxExampleBytes = 16 << 10
	maxExampleTries = 5_000
)

// exampleOf returns a value of a record's type that is valid for s, or nil.
func exampleOf(t *goType, b *bundle, s *schema) []byte {
	e := examples{found: map[*goType]string{t: ""}}
	for text := range e.candidates(t, 0) {
		tree, err := jsontree.Parse([]byte(text))
		if err == nil && b.valid([]*schema{s, b.Root}, tree) && (t.form != scalarForm || holds(t.base, tree)) {
			return []byte(text)
		}
	}
	return nil
}

// examples tries likely values until the schema accepts one.
type examples struct {
	found map[*goType]string // empty while a type's example is being made
	tries int
}

// of returns an example as JSON, or an empty string.
func (e *examples) of(u use, depth int) string {
	text, ok := e.found[u.goType]
	if !ok && e.tries < maxExampleTries {
		e.found[u.goType] = ""
		for candidate := range e.candidates(u.goType, depth) {
			e.tries++
			if len(candidate) > maxExampleBytes {
				continue
			}
			tree, err := jsontree.Parse([]byte(candidate))
			if err == nil && (u.form != scalarForm || holds(u.base, tree)) && u.bundle.valid(u.parts, tree) {
				text = candidate
				break
			}
		}
		if e.found[u.goType] = text; text == "" {
			delete(e.found, u.goType) // it may succeed outside the types that are now being made
		}
	}
	if text == "" && u.nullable {
		return "null"
	}
	return text
}

// candidates yields JSON texts, of which some are broken for lack of a part.
func (e *examples) candidates(t *goType, depth int) iter.Seq[string] {
	return func(yield func(string) bool) {
		var texts []string
		for _, v := range t.values {
			texts = append(texts, quote(v.tree))
		}
		switch t.form {
		case scalarForm:
			texts = slices.Concat(written(t), texts, scalars(t))
		case unionForm, wrapperForm:
			for _, f := range t.fields {
				if !yield(e.of(f.use, depth)) {
					return
				}
			}
		case objectForm:
			for text := range e.objects(t, depth) {
				if !yield(text) {
					return
				}
			}
		case mapForm:
			texts = append(texts, `{"key":`+e.of(t.elem, depth+1)+"}", "{}")
		case tupleForm:
			var items []string
			for _, f := range t.fields {
				items = append(items, e.of(f.use, depth+1))
				texts = slices.Insert(texts, 0, "["+strings.Join(items, ",")+"]")[:min(len(texts)+1, 8)]
			}
		case sliceForm:
			item := e.of(t.elem, depth+1)
			n := min(max(1, t.limit("minItems")), maxExampleBytes/(len(item)+1))
			texts = append(texts, "["+strings.Join(slices.Repeat([]string{item}, n), ",")+"]", "[]")
		}
		for _, text := range append(texts, written(t)...) {
			if !yield(text) {
				return
			}
		}
	}
}

// objects yields an object with all its properties if it is near the top, then with those
// that are required, and then with one more.
func (e *examples) objects(t *goType, depth int) iter.Seq[string] {
	object := func(wanted func(i int) bool) string {
		var members []string
		for i, f := range t.fields {
			if f.optional && !wanted(i) {
				continue
			}
			if text := e.of(f.use, depth+1); text != "" || !f.optional {
				members = append(members, quote(f.property)+":"+text)
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	return func(yield func(string) bool) {
		if depth < 2 && !yield(object(func(int) bool { return true })) {
			return
		}
		for extra := -1; extra < min(len(t.fields), 32); extra++ {
			if (extra < 0 || t.fields[extra].optional) && !yield(object(func(i int) bool { return i == extra })) {
				return
			}
		}
	}
}

func quote(tree any) string { return string(jsontree.Append(nil, tree)) }

func (t *goType) limit(keyword string) int {
	text, _ := t.keyword(keyword)
	n, _ := strconv.Atoi(text)
	return n
}

// written returns the examples and the defaults that the schema gives for values of t's kind.
func written(t *goType) (texts []string) {
	for _, s := range t.parts {
		n := t.bundle.origin(s).node
		nodes := []*jsondoc.Node{n.Get("example"), n.Get("default")}
		if list := n.Get("examples"); list != nil {
			nodes = slices.Concat(list.Items, nodes)
		}
		for _, node := range nodes {
			if node == nil {
				continue
			}
			if tree, err := jsontree.Parse(node.JSON()); err == nil && kindOf(tree)&t.kinds != 0 {
				texts = append(texts, string(node.JSON()))
			}
		}
	}
	return texts
}

var formatted = map[string]string{
	"date-time": "2025-01-02T15:04:05Z", "date": "2025-01-02", "time": "15:04:05Z", "duration": "PT5M",
	"email": "ann@example.com", "idn-email": "ann@example.com", "hostname": "example.com", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
	"uri": "https://example.com/", "iri": "https://example.com/", "url": "https://example.com/", "json-pointer": "/a", "relative-json-pointer": "0/a",
	"uuid": "6f1c2a9e-3b7d-4c58-9a10-5e2f8d4b7c31", "semver": "1.0.0", "byte": "AQID",
}

func scalars(t *goType) (texts []string) {
	switch {
	case t.base == "bool":
		return []string{"true", "false"}
	case t.base == rawMessage:
		return []string{`"text"`, "null", "1", "{}"}
	case t.kinds != stringKind:
		return numbers(t)
	}
	least := min(t.limit("minLength"), maxExampleBytes)
	texts = []string{quote(cmp.Or(formatted[t.bundle.format(t.parts)], "text")), quote(strings.Repeat("a", max(least, 1))), `""`}
	pattern, _ := t.keyword("pattern")
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
		for _, repeats := range []int{1, 0, least, least / 2} {
			var text strings.Builder
			matching(&text, parsed, repeats)
			texts = append(texts, quote(text.String()))
		}
	}
	return texts
}

// numbers returns 1, and the multiples of the step that are nearest to each limit.
func numbers(t *goType) []string {
	limit := func(keyword string) (*big.Rat, bool) {
		text, _ := t.keyword(keyword)
		return new(big.Rat).SetString(text)
	}
	step, ok := limit("multipleOf")
	if !ok {
		step = big.NewRat(1, 1)
	}
	texts := []string{"1", decimal(step)}
	var limits []*big.Rat
	for _, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
		if n, ok := limit(keyword); ok {
			limits = append(limits, n)
			steps := new(big.Rat).Quo(n, step)
			for _, offset := range []int64{0, 1, -1} {
				whole := new(big.Int).Div(steps.Num(), steps.Denom())
				multiple := new(big.Rat).SetInt(whole.Add(whole, big.NewInt(offset)))
				texts = append(texts, decimal(multiple.Mul(multiple, step)))
			}
		}
	}
	if len(limits) > 1 {
		middle := new(big.Rat).Add(limits[0], limits[len(limits)-1])
		texts = append(texts, decimal(middle.Quo(middle, big.NewRat(2, 1))))
	}
	return texts
}

// matching writes a string that a pattern matches, with so many repeats where it is free to.
func matching(text *strings.Builder, re *syntax.Regexp, repeats int) {
	subs, times := re.Sub, 1
	switch re.Op {
	case syntax.OpLiteral:
		text.WriteString(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		text.WriteByte('a')
	case syntax.OpCharClass:
		for _, r := range append([]rune("a1A"), re.Rune...) {
			if inClass(re.Rune, r) {
				text.WriteRune(r)
				break
			}
		}
	case syntax.OpAlternate:
		subs = subs[:1]
	case syntax.OpQuest:
		times = 0
	case syntax.OpStar:
		times = repeats
	case syntax.OpPlus:
		times = max(repeats, 1)
	case syntax.OpRepeat:
		if times = max(repeats, re.Min); re.Max >= 0 {
			times = min(times, re.Max)
		}
	}
	for range times {
		before := text.Len()
		for _, sub := range subs {
			matching(text, sub, repeats)
		}
		if text.Len() == before || text.Len() > maxExampleBytes {
			return
		}
	}
}

func inClass(ranges []rune, r rune) bool {
	for pair := range slices.Chunk(ranges, 2) {
		if pair[0] <= r && r <= pair[1] {
			return true
		}
	}
	return false
}
