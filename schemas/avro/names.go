package avro

import (
	"go/token"
	"strings"

	"github.com/kgen/kgen/engine/codec/avro/avsc"
	"github.com/kgen/kgen/schemas/internal/gotext"
)

// typeName returns the Go name that a type would like to have.
func typeName(t *avsc.Type) string {
	name := avsc.SimpleName(t.Name)
	switch {
	case !t.Kind.Named() && t.Logical != "":
		return gotext.Exported(string(t.Logical))
	case token.IsExported(name) && name == strings.ToUpper(name) && !strings.Contains(name, "_"):
		return name // such as MD5
	}
	return gotext.Exported(name)
}

// typeNames adds what a named type can be called if another has its name: BillingOrder
// and then ComShopBillingOrder, for com.shop.billing.Order.
func typeNames(t *avsc.Type) []string {
	name, namespace := typeName(t), avsc.Namespace(t.Name)
	if namespace == "" {
		return []string{name}
	}
	return []string{name, gotext.Exported(avsc.SimpleName(namespace)) + name, gotext.Exported(namespace) + name}
}
