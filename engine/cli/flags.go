package cli

import (
	"flag"
	"fmt"
)

// parseOnce parses args into flags, and returns the arguments that are left.
// It refuses two different values for a flag, of which Parse would keep the last.
func parseOnce(flags *flag.FlagSet, args []string) ([]string, error) {
	parser := flag.NewFlagSet(flags.Name(), flag.ContinueOnError)
	parser.Usage = flags.Usage
	flags.VisitAll(func(f *flag.Flag) {
		declare := parser.Func
		if b, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && b.IsBoolFlag() {
			declare = parser.BoolFunc
		}
		var given []string
		declare(f.Name, f.Usage, func(text string) error {
			before := f.Value.String()
			if err := flags.Set(f.Name, text); err != nil {
				return err
			}
			// A flag that is declared with Func prints as "", so only its text can be compared.
			given = append(given, text)
			if text != given[0] && (before == "" || before != f.Value.String()) {
				return fmt.Errorf("it is already given as %q, and takes one value: keep one", given[0])
			}
			return nil
		})
	})
	err := parser.Parse(args)
	return parser.Args(), err
}
