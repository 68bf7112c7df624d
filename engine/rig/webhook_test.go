package rig

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/consumer"
)

func TestWebhookBelievesTheEndpoint(t *testing.T) {
	var all []Deposit
	for _, e := range newDeposits(deposits) {
		d, err := Decode(consumer.Record{Value: e.Value})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, d)
	}
	swapped := slices.Clone(all)
	swapped[0], swapped[accounts] = swapped[accounts], swapped[0]
	stable := func(d Deposit, _ int) string { return fmt.Sprint(d.Number) }

	for name, c := range map[string]struct {
		sent    []Deposit
		key     func(d Deposit, try int) string
		ordered bool
		want    string
		err     error
	}{
		"sound":               {all, stable, true, "lost      0\n   repeated  0\n   overtaken 0\n", nil},
		"a new key each time": {all, func(d Deposit, try int) string { return fmt.Sprint(d.Number, try) }, true, "repeated  9\n", errBroken},
		"one left out":        {all[1:], stable, true, "lost      1\n", errBroken},
		"out of order":        {swapped, stable, true, "overtaken 1\n", errBroken},
		"no order promised":   {swapped, stable, false, "repeated  0\n   requests", nil},
	} {
		endpoint := newFlakyEndpoint()
		if endpoint.receive("early", Deposit{Account: downAccount, Number: 4}) != askForAnHour {
			t.Error("the endpoint took a deposit of the account that is down")
		}
		endpoint.repair()
		for _, d := range c.sent {
			for try := 0; endpoint.receive(c.key(d, try), d) != accept; try++ {
				if try > 0 {
					t.Fatalf("%s: deposit %d failed twice", name, d.Number)
				}
			}
		}
		var out strings.Builder
		if err := (Webhook{Ordered: c.ordered}).judge(&stage{out: &out}, endpoint.seen()); !errors.Is(err, c.err) || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: got %v, want %v and %q:\n%s", name, err, c.err, c.want, &out)
		}
	}
}
