package generator

import (
	"fmt"
	"reflect"
	"strconv"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/kgen/kgen/templates"
)

// sprigAllowed lists the functions of sprig that templates may call. Even its
// hermetic set has some whose results are random or unordered.
var sprigAllowed = []string{
	"contains", "hasPrefix", "hasSuffix", "indent", "join", "list", "lower", "nindent",
	"replace", "trim", "trimPrefix", "trimSuffix", "upper", "wrap", "wrapWith",
}

var templateFuncs = sync.OnceValue(func() template.FuncMap {
	funcs := template.FuncMap{"quote": goString, "duration": goDuration, "bytes": goBytes, "number": goNumber}
	all := sprig.HermeticTxtFuncMap()
	for _, name := range sprigAllowed {
		funcs[name] = all[name]
	}
	return funcs
})

// goString returns a Go literal for a value of any string type.
func goString(value any) (string, error) {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.String {
		return "", fmt.Errorf("%T is not a string", value)
	}
	return strconv.Quote(v.String()), nil
}

// goDuration returns a Go expression for d, in the largest unit that divides it.
func goDuration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	units := []struct {
		size time.Duration
		name string
	}{{time.Hour, "Hour"}, {time.Minute, "Minute"}, {time.Second, "Second"}, {time.Millisecond, "Millisecond"}}
	for _, unit := range units {
		if d%unit.size == 0 {
			return goNumber(int(d/unit.size)) + " * time." + unit.name
		}
	}
	return fmt.Sprintf("%d * time.Nanosecond", d)
}

// goBytes returns a Go expression for a size, as a shift if it is whole KiB or MiB.
func goBytes(n int) string {
	for _, shift := range []int{20, 10} {
		if n > 0 && n%(1<<shift) == 0 {
			return fmt.Sprintf("%d << %d", n>>shift, shift)
		}
	}
	return goNumber(n)
}

// goNumber returns a Go literal for n, with its digits grouped from 10_000 up.
func goNumber(n int) string {
	digits := strconv.Itoa(n)
	if n < 10_000 {
		return digits
	}
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "_" + digits[i:]
	}
	return digits
}

// goLiteral returns a Go expression for the value of a setting.
func goLiteral(value any) string {
	switch v := value.(type) {
	case time.Duration:
		return goDuration(v)
	case templates.Size:
		return goBytes(int(v))
	case int:
		return goNumber(v)
	}
	return fmt.Sprintf("%#v", value)
}
