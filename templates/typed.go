package templates

import (
	"slices"
	"strings"

	"github.com/kgen/kgen/specs"
)

// Typed is what the starter knows of the values and keys of one route, or of the topic
// that the service sends to. Without a schema, both types are zero.
type Typed struct {
	Value, Key GoType
	Example    string // a value as JSON, if one could be made up
	Registered bool   // the engine encodes the values, with the registry
}

func typedOf(spec specs.Spec, topic, event string) (typed Typed) {
	t, ok := spec.TypeOf(topic, event)
	if !ok {
		return Typed{Example: exampleDeposit(spec)}
	}
	imports := importsOf(spec)
	typed = Typed{Value: imports.spell(t), Example: exampleOf(spec, t), Registered: spec.Format(topic).Codec.UsesRegistry()}
	if key := spec.Types(topic).Key; key != nil {
		typed.Key = imports.spell(*key)
	}
	return typed
}

func (t Typed) hasSchema() bool { return t.Value.Base != "" }

func (t Typed) hasKey() bool { return t.Key.Base != "" }

// isTeams reports whether the values have a schema, and are not the starter's deposit.
func (t Typed) isTeams() bool { return t.hasSchema() && !t.Value.Starter }

// Output says how a processor's starter makes the output of a route, where either has a schema.
type Output struct {
	Func  string // its function
	Topic string // the field that names the topic, with its comma, unless that is the first
	Value string // an expression of msg.Value, or empty if the starter cannot make one
	To    Typed  // of the topic
	Name  string
}

// outputOf chooses the first output topic that the starter can make a value for.
func outputOf(spec specs.Spec, route Route) Output {
	output := Output{Func: "outputsOf" + strings.TrimPrefix(route.Handle, "Handle"), Name: spec.OutputTopic, To: typedOf(spec, spec.OutputTopic, "")}
	for i, topic := range spec.Outputs {
		to := typedOf(spec, topic, "")
		value := convert(spec, route, &to, topic)
		if value == "" || to.hasKey() && !to.Key.is(route.Key) {
			continue
		}
		if output.Name, output.Value, output.To = topic, value, to; i > 0 {
			output.Topic = "Topic: kafka." + Data{Spec: spec}.NamedTopics()[len(spec.Inputs)+i].Constant + ", "
		}
		break
	}
	return output
}

// convert returns an expression for msg.Value as a value of topic, or "" if there is none.
func convert(spec specs.Spec, route Route, to *Typed, topic string) string {
	imports := importsOf(spec)
	fields := "Account: msg.Value.Account, Amount: msg.Value.Amount"
	members := `"account": msg.Value.Account, "amount": msg.Value.Amount`
	if spec.Versioned() {
		fields, members = fields+", Version: msg.Value.Version", members+`, "version": msg.Value.Version`
	}
	switch {
	case slices.ContainsFunc(spec.Types(topic).Values, func(t specs.Type) bool { return imports.spell(t).is(route.Value) }),
		!to.hasSchema() && route.Value.Language == specs.CodecJSONSchema,
		!to.hasSchema() && !route.hasSchema() && route.IsDeposit():
		return "msg.Value"
	case !route.IsDeposit() || to.isTeams():
		return ""
	case !to.hasSchema():
		return "map[string]any{" + members + "}"
	}
	return strings.Replace(to.Value.String(), "*", "&", 1) + "{" + fields + "}"
}

// IsDeposit reports whether the route's handler gets a decoded deposit.
func (r Route) IsDeposit() bool { return r.Input.Codec != specs.CodecBytes && !r.isTeams() }

// converts reports whether the starter's outputs need more than a deposit's JSON or the input's bytes.
func converts(spec specs.Spec, route Route) bool {
	return spec.Processes() && (route.hasSchema() || spec.Format(spec.OutputTopic).HasSchema())
}

// Unbuilt returns the handlers of a processor's starter that return no outputs yet.
func Unbuilt(spec specs.Spec) (handlers []string) {
	for _, route := range routesOf(spec) {
		if converts(spec, route) && route.Output.Value == "" && !spec.IsPackage() {
			handlers = append(handlers, route.Output.Func+" in "+appDir+route.File+".go")
		}
	}
	return handlers
}

// Sent is the event that the starter of a service that sends has.
type Sent struct {
	Typed
	Type, Noun, Var string
	KeyField        string // of an event, made of the deposit d
}

// Sent returns that of the first topic, and its first event type.
func (d Data) Sent() Sent {
	sent := Sent{typedOf(d.Spec, d.Inputs[0].Topic, ""), "Deposit", "deposit", "d", "Key: []byte(d.Account)"}
	if sent.hasSchema() {
		sent.Type = sent.Value.String()
	}
	if sent.hasKey() {
		sent.KeyField = "KeyData: d.Account"
	}
	if sent.isTeams() || sent.hasKey() && !isString(sent.Key.Type) {
		sent.Noun, sent.Var, sent.KeyField = "value", "v", ""
	}
	return sent
}

// isDeposit reports whether the event is a deposit that has its account as its key.
func (s Sent) isDeposit() bool { return s.KeyField != "" }

// HasBalances reports whether any of the starter's handlers adds deposits to a table.
func (d Data) HasBalances() bool {
	return handlesInSQL(d.Spec) && slices.ContainsFunc(d.Handlers(), func(r Route) bool { return !r.isTeams() })
}

// typedHandlerOf returns the parts of a handler whose input or output has a schema.
func typedHandlerOf(spec specs.Spec, route Route) []part {
	batch, output := spec.HandlesBatches(), route.Output
	credits := spec.Atomic() && !route.isTeams()
	builds := spec.Processes() && output.Value != ""
	return []part{
		{"repeats/atomic", spec.Atomic()},
		{"typed/handler", !batch},
		{"typed/check", !batch && !credits && route.IsDeposit()},
		{"typed/credit", !batch && credits && handlesInSQL(spec)},
		{"handler/credit", !batch && credits && handlesInSQL(spec)},
		{"typed/queue", !batch && credits && spec.HasRedis()},
		{"typed/work", route.isTeams()},
		{"typed/store", route.isTeams() && spec.Atomic()},
		{"typed/outputs", !batch && spec.Processes()},
		{"typed/batchoutputs", batch && spec.Processes()},
		{"typed/unbuilt", spec.Processes() && !builds},
		{"typed/build", builds},
		{"typed/build/data", builds && output.To.Registered},
		{"typed/build/json", builds && !output.To.Registered},
		{"typed/build/key", builds && output.To.hasKey()},
		{"typed/build/plainkey", builds && !output.To.hasKey() && route.hasKey()},
		{"typed/build/samekey", builds && !route.hasKey()},
	}
}
