package templates

import (
	"fmt"
	"strings"

	"github.com/kgen/kgen/specs"
)

// exampleDeposit is a value of the starter's type, as JSON.
func exampleDeposit(spec specs.Spec) string { return Data{Spec: spec}.TestDeposit(testAccount, 1) }

// exampleOf returns a value of a type as JSON, or "" if none could be made up.
func exampleOf(spec specs.Spec, t specs.Type) string {
	if t.Starter {
		return exampleDeposit(spec)
	}
	return string(t.Example)
}

// Samples returns the fields of each cli.Sample that the sample command has by default.
func (d Data) Samples() (samples []string) {
	hasDeposits := false
	for _, kind := range d.RecordKinds() {
		t, typed := d.TypeOf(kind.Topic, kind.Type)
		key := "a1"
		if k := d.Types(kind.Topic).Key; k != nil && !isString(*k) {
			key = string(k.Example)
		} else if !typed || t.Starter {
			hasDeposits = true
			continue
		}
		fields := fmt.Sprintf("Key: []byte(%s), Value: []byte(%s)", goText(key), goText(exampleOf(d.Spec, t)))
		if kind.Type != "" {
			fields = fmt.Sprintf("Type: %q, %s", kind.Type, fields)
		}
		if d.SeveralInputs() {
			fields = fmt.Sprintf("Topic: %q, %s", kind.Topic, fields)
		}
		samples = append(samples, fields)
	}
	if hasDeposits {
		samples = append(samples, `Key: []byte("a1"), Value: []byte(`+goText(exampleDeposit(d.Spec))+")")
	}
	return samples
}

// ExampleLine returns a command of a shell that prints a line for the produce command.
func (d Data) ExampleLine() string {
	const longest = 400
	line := exampleDeposit(d.Spec)
	if t, typed := d.TypeOf(d.Topic, ""); typed {
		line = exampleOf(d.Spec, t)
	}
	switch {
	case line == "" || len(line) > longest:
		return "cat events.jsonl"
	case strings.Contains(line, `\`): // some shells' echo would interpret it
		return `printf '%s\n' '` + strings.ReplaceAll(line, "'", `'\''`) + "'"
	}
	return "echo '" + strings.ReplaceAll(line, "'", `'\''`) + "'"
}
