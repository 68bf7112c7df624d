package env_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kgen/kgen/engine/env"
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

func TestNamesObeyTheRuleOfFlags(t *testing.T) {
	for name, good := range map[string]bool{
		"orders.v2_eu-1": true, `"orders"`: false, "'orders'": false, "my group": false, "a/b": false, "..": false, "__own": false, strings.Repeat("a", 250): false,
	} {
		if _, err := env.Name(name); (err == nil) != good {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if _, err := env.Text(`"/var/spool"`); err == nil || !strings.Contains(err.Error(), "quotes") {
		t.Errorf("a path in quotes gave %v", err)
	}
}
