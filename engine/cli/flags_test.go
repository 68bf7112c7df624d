package cli_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/cli"
)

func TestFlagRefusesTwoDifferentValues(t *testing.T) {
	const refused = ""
	for args, want := range map[string]string{
		"--field a --field b":            refused,
		"--field= --field b":             refused,
		"--n 1 --n 1 --n 2":              refused,
		"--yes --yes=false":              refused,
		"--to earliest --to latest":      refused,
		"--field a stray":                refused,
		"--field a -field=a --yes --yes": "a 3 true ",
		"--n 16 --n 0x10 --yes --yes=1":  " 16 true ",
		"--to latest --to latest":        " 3 false latest",
	} {
		var field, to, got string
		var n int
		var yes bool
		status := cli.Main("orders", []cli.Command{{
			Name: "try",
			Flags: func(f *flag.FlagSet) {
				f.StringVar(&field, "field", "", "")
				f.IntVar(&n, "n", 3, "")
				f.BoolVar(&yes, "yes", false, "")
				f.Func("to", "", func(text string) error { to = text; return nil })
			},
			Run: func(context.Context) error {
				got = fmt.Sprintf("%s %d %t %s", field, n, yes, to)
				return nil
			},
		}}, strings.Fields("try "+args))
		if got != want || (status == 2) != (want == refused) {
			t.Errorf("%s: status %d, and it ran with %q; want %q", args, status, got, want)
		}
	}
}
