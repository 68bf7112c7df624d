package avro

import (
	"go/token"
	"slices"
	"strings"
	"unicode"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/internal/prose"
)

// initialisms are the words that Go's linters want in capitals.
var initialisms = strings.Fields(`ACL API ASCII CPU CSS DNS EOF GUID HTML HTTP HTTPS ID IP JSON LHS QPS RAM RHS
	RPC SLA SMTP SQL SSH TCP TLS TTL UDP UI UID URI URL UTF8 UUID VM XML XMPP XSRF XSS`)

// words splits a name at punctuation, and after each run of small letters.
func words(name string) []string {
	var spaced strings.Builder
	afterLower := false
	for _, r := range name {
		if afterLower && !unicode.IsLower(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		afterLower = unicode.IsLower(r)
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// camel turns order_id, orderId and ORDER_ID into OrderID.
func camel(name string) string {
	if name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	var out strings.Builder
	for _, word := range words(name) {
		switch upper := strings.ToUpper(word); {
		case slices.Contains(initialisms, upper):
			out.WriteString(upper)
		case slices.Contains([]string{"IDS", "IPS", "URIS", "URLS", "UUIDS"}, upper):
			out.WriteString(strings.TrimSuffix(upper, "S") + "s")
		default:
			letters := []rune(word)
			out.WriteString(string(unicode.ToUpper(letters[0])) + string(letters[1:]))
		}
	}
	return out.String()
}

// exported is camel with an X before a name that does not begin with a capital.
func exported(name string) string {
	if name = camel(name); token.IsExported(name) {
		return name
	}
	return "X" + name
}

// typeName returns the Go name that a type would like to have.
func typeName(t *avsc.Type) string {
	name := avsc.SimpleName(t.Name)
	switch {
	case !t.Kind.Named() && t.Logical != "":
		return exported(string(t.Logical))
	case token.IsExported(name) && name == strings.ToUpper(name) && !strings.Contains(name, "_"):
		return name // such as MD5
	}
	return exported(name)
}

// typeNames adds what a named type can be called if another has its name: BillingOrder
// and then ComShopBillingOrder, for com.shop.billing.Order.
func typeNames(t *avsc.Type) []string {
	name, namespace := typeName(t), avsc.Namespace(t.Name)
	if namespace == "" {
		return []string{name}
	}
	return []string{name, exported(avsc.SimpleName(namespace)) + name, exported(namespace) + name}
}

// comment turns any text into lines of comment that no tool takes for an instruction.
func comment(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words := strings.Fields(line)
		for i, word := range words {
			for _, directive := range []string{"+build", "go:", "nolint", "lint:", "revive:"} {
				if strings.HasPrefix(strings.TrimLeft(word, "/"), directive) {
					words[i] = `"` + word + `"`
				}
			}
		}
		if len(words) == 0 {
			out.WriteString("//\n")
		} else {
			out.WriteString(prose.Fill("// ", "// ", "", words))
		}
	}
	return out.String()
}
