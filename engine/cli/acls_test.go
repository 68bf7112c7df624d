package cli

import (
	"flag"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/service"
)

func TestACLsArePrintedUnderTheEnvironmentsNames(t *testing.T) {
	d := service.Definition{
		Name: "s", Role: service.RoleProcessor, Guarantee: service.ExactlyOnce,
		Topics: service.Topics{Main: "in", Outputs: []string{"out"}}, Consumer: service.Consumer{Group: "g"},
	}
	t.Setenv("KAFKA_TOPIC", "eu.in")
	t.Setenv("KAFKA_GROUP", "blue")
	for _, c := range []struct {
		id   string
		args []string
		want string
	}{
		{"", nil, "blue- (prefix)"},
		{"", []string{"--for", "dlq list", "--json"}, `{"resource_type":"topic","name":"eu.in.blue.dlt","pattern_type":"literal","operation":"Read","commands":["dlq list"]`},
		{"", []string{"--principal", "User:s"}, "--transactional-id=blue- --resource-pattern-type=prefixed --operation=Write"},
		{"one", []string{"--principal", "User:s", "--for", "dlq replay"}, "--transactional-id=one.replay --operation=Write"},
		{"*", nil, "would apply to every other"},
		{"", []string{"--for", ""}, "--for is empty"},
		{"", []string{"--for", "produce"}, "choose from run, sample,"},
		{"", []string{"--json", "--principal", "User:s"}, "keep one"},
	} {
		cfg, err := d.ConfigFromEnv()
		var f aclFlags
		flags := flag.NewFlagSet("acls", flag.ContinueOnError)
		f.declare(flags, d.Name)
		if _, parseErr := parseOnce(flags, c.args); err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		cfg.TransactionalID = c.id
		got, err := f.print(d, cfg)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q does not give %s:\n%s", c.args, c.want, got)
		}
	}
}
