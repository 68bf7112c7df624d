package acl_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/acl"
)

var consumer = acl.Service{
	Group: "g", ReplayGroup: "g.replay", HasSample: true,
	Inputs: []acl.Input{{Topic: "in", DeadLetters: "dlt", Receipts: "ack", Positions: "pos"}},
}

func names(list acl.List) (all []string) {
	for _, e := range list {
		if e.Operation != acl.DescribeConfigs {
			all = append(all, e.String())
		}
	}
	return all
}

func TestCommandsGetOnlyWhatTheyUse(t *testing.T) {
	for commands, want := range map[string]string{
		"run":      "Describe on topic ack; Write on topic dlt; Read on topic in; Read on topic pos; Write on topic pos; Read on group g; Describe on group g.replay",
		"lag":      "Describe on topic in; Describe on group g",
		"dlq list": "Read on topic ack; Read on topic dlt; Read on topic pos; Describe on group g.replay",
		// Write brings Describe with it.
		"lag, sample": "Write on topic in; Describe on group g",
	} {
		chosen, err := acl.Choose(consumer.Commands(), commands)
		if got := strings.Join(names(consumer.ACLs(chosen...)), "; "); err != nil || got != want {
			t.Errorf("%s: got %s (%v), want %s", commands, got, err, want)
		}
	}
}

func TestChoose(t *testing.T) {
	all := consumer.Commands()
	for text, want := range map[string][]acl.Command{
		"dlq": {acl.DLQList, acl.DLQReplay, acl.DLQDiscard}, "topics  check,run": {acl.TopicsCheck, acl.Run}, "operator": all[1:],
		"ru": nil, "run,": nil, "retries": nil,
	} {
		if got, err := acl.Choose(all, text); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, want)
		}
	}
}

func TestScriptKeepsNamesAsText(t *testing.T) {
	const id, principal = "-it's $(id) `id` \"x\"\n#;*", "User:CN=O'Hara,O=a b"
	script, err := acl.List{{Resource: acl.TransactionalID(id), Operation: acl.Write}}.Script(principal)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-s", "--", "--bootstrap-server", "b:1")
	cmd.Env, cmd.Stdin = append(os.Environ(), "KAFKA_ACLS=show"), strings.NewReader("show() { printf '[%s]' \"$@\"; }\n"+script)
	want := "[--add][--allow-principal=" + principal + "][--transactional-id=" + id + "][--operation=Write][--bootstrap-server][b:1]"
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != want {
		t.Errorf("the tool got %s (%v), want %s", out, err, want)
	}
}

func TestScriptRefusesWhatTheToolWouldMisread(t *testing.T) {
	for _, principal := range []string{"orders", "User:", ":orders", "User:a\nb", "User:orders "} {
		if _, err := consumer.ACLs().Script(principal); err == nil {
			t.Errorf("%q was taken for a principal", principal)
		}
	}
	if _, err := (acl.List{{Resource: acl.TransactionalID("id "), Operation: acl.Write}}).Script("User:a"); err == nil {
		t.Error("a name that ends in a space was accepted")
	}
}
