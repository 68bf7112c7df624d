package env_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/templates/engine/env"
)

func TestEveryBadVariableIsReportedAndKeepsItsDefault(t *testing.T) {
	for name, value := range map[string]string{"LIST": " a:1, b:2,\r", "BLANK": " ", "COUNT": "0", "WAIT": "30"} {
		t.Setenv(name, value)
	}
	var (
		r     env.Reader
		list  []string
		text  = "default"
		count = 4
		wait  = time.Second
	)
	env.Var(&r, &list, "LIST", env.List)
	env.Var(&r, &text, "BLANK", env.Text)
	env.Var(&r, &count, "COUNT", env.Int(1, 9))
	env.Var(&r, &wait, "WAIT", env.Duration(time.Second, time.Hour))

	if !slices.Equal(list, []string{"a:1", "b:2"}) || text != "default" || count != 4 || wait != time.Second {
		t.Errorf("got %q, %q, %d, %v", list, text, count, wait)
	}
	for _, want := range []string{`COUNT="0": want a whole number from 1 to 9`, `WAIT="30": want a duration with its unit`} {
		if err := r.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Err = %v, want %s", err, want)
		}
	}
}
