package templates

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/kgen/kgen/specs"
)

// routeTestOf returns the parts of the test of a route's starter.
func routeTestOf(spec specs.Spec, route Route) []part {
	d := Source{route: route}.Data(spec)
	credits := spec.Atomic() && !route.isTeams()
	checks, hasKey := route.IsDeposit() || credits, d.testKey() != ""
	// Two deposits of one key can share a batch, and the one can fail without the other.
	mixes := spec.HandlesBatches() && spec.DeadLetters() && !spec.Versioned() && route.Input.IDKind() != specs.IDKey
	return []part{
		always("test/head"),
		either(spec.CallsEndpoint(), "test/webhook", "test/handled"),
		{"test/unknown", route.Example == "" || !hasKey},
		{"test/redelivery", spec.Semantics != specs.AtMostOnce},
		{"test/sql", credits && handlesInSQL(spec)},
		{"test/redis", credits && spec.HasRedis()},
		{"test/outputs", spec.Processes() && (!converts(spec, route) || route.Output.Value != "")},
		{"test/versions", spec.Versioned() && !route.isTeams() && hasKey},
		{"test/failure", credits && handlesInSQL(spec) && spec.Settings.Consumer.MaxAttempts != 1 && hasKey},
		{"test/account", checks && hasKey && !mixes},
		{"test/batch", checks && hasKey && mixes},
		{"test/tombstone", route.takesTombstones() && hasKey},
		{"test/strict", checks && !route.hasSchema()},
	}
}

// takesTombstones reports whether a record without a value has an id, and can reach the route.
func (r Route) takesTombstones() bool {
	return r.Input.IDKind() != specs.IDField && (len(r.Input.Events) == 0 || r.Input.TypeKind() == specs.IDHeader)
}

// NewHarness returns the call that starts the route's harness, where a is the App.
func (d Data) NewHarness() string {
	r := d.Route
	functions := strings.ReplaceAll(strings.Join(r.Functions(), ", "), "app.", "")
	if r.Original {
		return d.harness("New", functions)
	}
	return d.harness("NewWithRoutes", fmt.Sprintf("kafka.Routes{%s: kafka.On%s(%s)}", r.GoName, r.Suffix(), functions))
}

// NewIdleHarness is NewHarness for a test that delivers nothing.
func (d Data) NewIdleHarness() string {
	switch {
	case !d.Consumes():
		return d.harness("New")
	case !d.Route.Original:
		return d.harness("NewWithRoutes", "kafka.Routes{}")
	}
	return strings.Replace(d.NewHarness(), "a.Handle", "new(App).Handle", 1)
}

func (d Data) harness(constructor string, routes ...string) string {
	options := "kafkatest.Options{Configure: Configure}"
	if d.HasSQL() {
		options = "kafkatest.Options{Configure: Configure, Migrate: Migrate}"
	}
	return "kafkatest." + constructor + "(" + strings.Join(append([]string{"t", options}, routes...), ", ") + ")"
}

// TestStart names the function with which the route's tests start the service.
func (r Route) TestStart() string { return "start" + strings.TrimPrefix(r.Handle, "Handle") }

// TestEvent returns an event of the route with a value, or a tombstone if that is empty.
func (d Data) TestEvent(value string) string {
	r := d.Route
	if len(r.Input.Events) > 0 && r.Input.TypeKind() == specs.IDField {
		value = replaceField(value, r.Input.TypeName(), r.Name) // an example has a made-up type there
	}
	var fields []string
	add := func(when bool, format string, args ...any) {
		if when {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
	}
	add(r.Routed, "Topic: %q", r.Input.Topic)
	add(len(r.Input.Events) > 0, "Type: %q", r.Name)
	add(d.testKey() == testAccount, "Key: %q", testAccount)
	add(d.testKey() != testAccount, "Key: %s", goText(d.testKey()))
	add(value != "", "Value: %s", goText(value))
	add(r.Versioned && (value == "" || r.isTeams()), `Headers: kafka.Headers{{Key: "version", Value: []byte("1")}}`)
	return "kafkatest.Event{" + strings.Join(fields, ", ") + "}"
}

// replaceField returns a JSON object with text at a dotted path, if it has a member there.
func replaceField(object, path, text string) string {
	var members map[string]json.RawMessage
	name, rest, nested := strings.Cut(path, ".")
	if json.Unmarshal([]byte(object), &members) != nil || members[name] == nil {
		return object
	}
	if nested {
		members[name] = json.RawMessage(replaceField(string(members[name]), rest, text))
	} else {
		members[name], _ = json.Marshal(text)
	}
	replaced, _ := json.Marshal(members) // each member is valid
	return string(replaced)
}

const testAccount = "a1"

// testKey returns "" if keys have a schema, and none could be made up.
func (d Data) testKey() string {
	if key := d.Types(d.Route.Input.Topic).Key; key != nil && !isString(*key) {
		return string(key.Example)
	}
	return testAccount
}

// TestDeposit returns a deposit of 100 as JSON.
func (d Data) TestDeposit(account string, version int) string {
	if d.Versioned() {
		return fmt.Sprintf(`{"account":%q,"amount":100,"version":%d}`, account, version)
	}
	return fmt.Sprintf(`{"account":%q,"amount":100}`, account)
}

// WantRepeat names the method of a kafkatest.Result for a record that is delivered again.
func (d Data) WantRepeat() string {
	if d.HasStore() {
		return "WantDuplicate"
	}
	return "WantHandled"
}

// WantRefusal names that for a record with a permanent error.
func (d Data) WantRefusal() string {
	switch {
	case !d.DeadLetters():
		return "WantSkipped"
	case d.OnFailure == specs.Block:
		return "WantRetry"
	}
	return "WantDeadLetter"
}

// OutputCopies is how often an output is in its topic once its input has been delivered again.
func (d Data) OutputCopies() int {
	if d.Semantics == specs.AtLeastOnce && !d.HasStore() {
		return 2
	}
	return 1
}
