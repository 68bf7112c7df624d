package prose

import (
	"fmt"
	"slices"

	"github.com/kgen/kgen/internal/spelling"
)

const mostNamed = 6

// Few lists names for a sentence. Of many, it gives the first and counts the rest.
func Few(names []string) string { return spelling.List(few(names), "and") }

// FewOr is Few for alternatives.
func FewOr(names []string) string { return spelling.List(few(names), "or") }

func few(names []string) []string {
	if len(names) <= mostNamed {
		return names
	}
	return append(slices.Clip(names[:mostNamed-1]), fmt.Sprint(len(names)-mostNamed+1, " others"))
}
