package templates

import (
	"fmt"
	"reflect"
	"strings"
	"text/template"
	"unicode"

	"github.com/kgen/kgen/specs"
)

// Data is what kgen's own templates are executed with: the spec, and values that are
// prepared from it so that a template need only print them.
type Data struct {
	specs.Spec
	Route Route // in a file of the starter
}

// Handlers returns the service's routes.
func (d Data) Handlers() []Route { return routesOf(d.Spec) }

// Funcs are the functions that kgen's own templates have, beside those of a team's.
var Funcs = template.FuncMap{"camel": camel, "comment": comment, "goText": goText, "jsonField": jsonField, "listed": listed}

// Option is one field of the engine's service.Definition.
type Option struct {
	Field  string
	Value  any
	Reason string
}

// Options returns the settings of one section, such as "consumer", that apply to the
// service. The engine's fields are named after the settings, as those of the spec are.
func (d Data) Options(section string) ([]Option, error) {
	var options []Option
	for _, setting := range d.Applied {
		name, inSection := strings.CutPrefix(setting.Key, section+".")
		if !inSection {
			continue
		}
		field := reflect.ValueOf(d.Settings).FieldByName(camel(section)).FieldByName(camel(name))
		if !field.IsValid() {
			return nil, fmt.Errorf("the spec has no field for the setting %s", setting.Key)
		}
		option := Option{camel(name), field.Interface(), setting.Reason}
		switch {
		case option.Field == "Idempotent": // in the engine, the zero value must be the safe one
			option.Field, option.Value = "DisableIdempotence", !field.Bool()
		case strings.HasSuffix(name, "bytes"):
			option.Value = Size(field.Int())
		}
		options = append(options, option)
	}
	return options, nil
}

// Size is a number of bytes.
type Size int

// WriteOptions returns the answers on how records are written, if the service writes any.
func (d Data) WriteOptions() (options []Option) {
	if d.CanSend() {
		partitioner := d.Partitioner
		if partitioner == specs.PartitionByKey {
			partitioner = d.KeyHash
		}
		options = append(options, Option{Field: "Partitioner", Value: partitioner})
	}
	if d.CanSend() || d.DeadLetters() {
		options = append(options, Option{Field: "Compression", Value: d.Compression})
	}
	return options
}

// TypeName names a type of the engine.
type TypeName struct{ Package, Type string }

// Guard returns the type of the service's guard against repeats, if it has a store.
func (d Data) Guard() TypeName {
	guard := TypeName{"sqlstore", "IDGuard"}
	if d.HasRedis() {
		guard.Package = "redisstore"
	}
	switch {
	case d.Leased():
		guard.Type = "LeaseGuard"
	case d.Versioned():
		guard.Type = "VersionGuard"
	}
	return guard
}

// StatusPart is a field of the engine's service.Status.
type StatusPart struct {
	Field, Type string
	Star        string // "*" if the engine's field points to it
}

// JSON is the field's name in /status.
func (p StatusPart) JSON() string {
	return strings.Replace(strings.ToLower(p.Field), "registry", "schema_registry", 1)
}

// StatusParts returns the fields that the engine sets for this service.
func (d Data) StatusParts() (parts []StatusPart) {
	for _, part := range []struct {
		StatusPart
		applies bool
	}{
		{StatusPart{"Consumer", "consumer.Status", "*"}, d.Consumes() && !d.SeveralInputs()},
		{StatusPart{"Inputs", "[]service.InputStatus", ""}, d.Consumes() && d.SeveralInputs()},
		{StatusPart{"Parked", "dedupe.ParkedDepth", "*"}, d.Versioned()},
		{StatusPart{"Sends", "producer.Sends", "*"}, d.CanSend()},
		{StatusPart{"Spool", "spool.Depth", "*"}, d.HasSpool()},
		{StatusPart{"Outbox", "ops.OutboxDepth", "*"}, d.HasOutbox()},
		{StatusPart{"Registry", "ops.RegistryHealth", "*"}, d.UsesRegistry()},
	} {
		if part.applies {
			parts = append(parts, part.StatusPart)
		}
	}
	return parts
}

// camel turns a value such as round-robin or max_attempts into part of a Go name.
func camel(value any) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(fmt.Sprint(value), func(r rune) bool { return r == '-' || r == '_' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// jsonField returns the member of a JSON object that has text at a dotted path. Neither a
// path nor an event type has a character that would need escaping.
func jsonField(path, text string) string {
	return `"` + strings.ReplaceAll(path, ".", `":{"`) + `":"` + text + `"` + strings.Repeat("}", strings.Count(path, "."))
}

// listed joins names into Markdown such as "`a`, `b` and `c`".
func listed(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return "`" + strings.Join(names, "") + "`"
	}
	return "`" + strings.Join(names[:last], "`, `") + "` and `" + names[last] + "`"
}

// comment wraps text into the lines of a Go comment. The text may be a team's, and
// stays a comment whatever it holds.
func comment(text string) string {
	const width = 100
	lines := []string{"//"}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if last := lines[len(lines)-1]; len(last) > len("//") && len(last)+len(word) >= width {
			lines = append(lines, "//")
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.Join(lines, "\n")
}
