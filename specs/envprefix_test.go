package specs_test

import (
	"strings"
	"testing"

	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
)

func TestGuaranteeOfAPackageNamesTheVariablesThatItReads(t *testing.T) {
	spec, err := profiles.Resolve(questions.Answers{
		"module": "example.com/orders", "layout": "package", "env-prefix": "ORDERS_", "profile": "outbox", "outbox": "postgres", "spool": "disk",
	})
	if err != nil {
		t.Fatal(err)
	}
	limits := strings.Join(spec.Guarantee.Limits, "\n")
	for _, name := range []string{"OUTBOX_RELAY", "SPOOL_DIR"} {
		if !strings.Contains(limits, "`ORDERS_"+name) || strings.Contains(limits, "`"+name) {
			t.Errorf("want %s with its prefix only:\n%s", name, limits)
		}
	}
}
