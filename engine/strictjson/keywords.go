package strictjson

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/kgen/kgen/engine/strictjson/jsontree"
)

// tags are the keywords of one value. Those of its elements have a longer prefix.
type tags struct {
	tag    reflect.StructTag
	prefix string
}

func (t tags) get(keyword string) (string, bool) { return t.tag.Lookup(t.prefix + keyword) }

func (t tags) is(keyword, value string) bool { return t.tag.Get(t.prefix+keyword) == value }

func (t tags) items() tags { return tags{t.tag, t.prefix + "items."} }

// value returns a keyword's JSON value, or nil. A string needs quotes only if it would
// otherwise be JSON.
func (t tags) value(keyword string) *any {
	text, ok := t.get(keyword)
	if !ok {
		return nil
	}
	tree, err := jsontree.Parse([]byte(text))
	if err != nil {
		tree = text
	}
	return &tree
}

// check applies one keyword to a tree. It passes a kind of value that the keyword is not for.
type check func(tree any) error

// wrongValue is the fault of a const or an enum, which tell a union's variants apart.
type wrongValue struct{ error }

func (t tags) checks() (checks []check) {
	if want := t.value("const"); want != nil {
		checks = append(checks, oneOf([]any{*want}, jsontree.Brief(*want)))
	}
	if want := t.value("enum"); want != nil {
		checks = append(checks, oneOf((*want).([]any), "one of "+jsontree.Brief(*want)))
	}
	for _, b := range bounds {
		if text, ok := t.get(b.keyword); ok {
			checks = append(checks, func(tree any) error {
				if n, ok := tree.(json.Number); ok && !b.allows(n, json.Number(text)) {
					return fmt.Errorf("got %s, want %s %s", jsontree.Brief(n), b.want, text)
				}
				return nil
			})
		}
	}
	for _, keyword := range []string{"Length", "Items", "Properties"} {
		if text, ok := t.get("min" + keyword); ok {
			checks = append(checks, size(text, "at least", -1))
		}
		if text, ok := t.get("max" + keyword); ok {
			checks = append(checks, size(text, "at most", +1))
		}
	}
	if text, ok := t.get("pattern"); ok {
		pattern := regexp.MustCompile(text)
		checks = append(checks, func(tree any) error {
			if s, ok := tree.(string); ok && !pattern.MatchString(s) {
				return fmt.Errorf("%s does not match the pattern %s", jsontree.Brief(s), jsontree.Brief(text))
			}
			return nil
		})
	}
	if t.is("uniqueItems", "true") {
		checks = append(checks, unique)
	}
	return checks
}

var bounds = []struct {
	keyword, want string
	allows        func(n, limit json.Number) bool
}{
	{"minimum", "at least", func(n, limit json.Number) bool { return compare(n, limit) >= 0 }},
	{"maximum", "at most", func(n, limit json.Number) bool { return compare(n, limit) <= 0 }},
	{"exclusiveMinimum", "more than", func(n, limit json.Number) bool { return compare(n, limit) > 0 }},
	{"exclusiveMaximum", "less than", func(n, limit json.Number) bool { return compare(n, limit) < 0 }},
	{"multipleOf", "a multiple of", func(n, limit json.Number) bool {
		exact := jsontree.Exact(n)
		return exact.Quo(exact, jsontree.Exact(limit)).IsInt()
	}},
}

// compare orders two numbers exactly. Rounding keeps their order, unless it makes them equal.
func compare(a, b json.Number) int {
	x, _ := a.Float64() // an infinity if it is too large
	y, _ := b.Float64()
	if x != y || a == b {
		return cmp.Compare(x, y)
	}
	return jsontree.Exact(a).Cmp(jsontree.Exact(b))
}

func oneOf(values []any, want string) check {
	allowed := map[string]bool{}
	for _, value := range values {
		allowed[jsontree.Canonical(value)] = true
	}
	return func(tree any) error {
		if !allowed[jsontree.Canonical(tree)] {
			return wrongValue{fmt.Errorf("got %s, want %s", jsontree.Brief(tree), want)}
		}
		return nil
	}
}

// size refuses a string, array or object whose size is past a limit, on the side of sign.
func size(text, want string, sign int) check {
	limit, _ := strconv.Atoi(text)
	return func(tree any) error {
		n := limit
		switch tree := tree.(type) {
		case string:
			n = utf8.RuneCountInString(tree)
		case []any, map[string]any, jsontree.Ordered:
			n = reflect.ValueOf(tree).Len()
		}
		if (n-limit)*sign > 0 {
			return fmt.Errorf("the length is %d, want %s %d", n, want, limit)
		}
		return nil
	}
}

func unique(tree any) error {
	items, _ := tree.([]any)
	seen := make(map[string]int, len(items))
	for i, item := range items {
		key := jsontree.Canonical(item)
		if first, ok := seen[key]; ok {
			return fmt.Errorf("the items at %d and %d are equal, and must be unique", first, i)
		}
		seen[key] = i
	}
	return nil
}
