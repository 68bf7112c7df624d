package schemas

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// StarterDir is where a project has the schema files that kgen writes for it.
const StarterDir = "schemas"

var starterPath = regexp.MustCompile(`^` + StarterDir + `/[a-z][a-z0-9_]*\.(avsc|proto|json)$`)

// Starter returns the schema of the starter's deposit as kgen writes it to file, whose
// name gives the type its name. It is nil for a path that kgen would not choose.
func Starter(file string, versioned bool) []byte {
	if !starterPath.MatchString(file) {
		return nil
	}
	name := ""
	for word := range strings.FieldsFuncSeq(strings.TrimSuffix(path.Base(file), path.Ext(file)), func(r rune) bool { return r == '_' }) {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	starter, version, required := starters[path.Ext(file)], "", ""
	if versioned {
		version, required = starter.version, `, "version"`
	}
	return fmt.Appendf(nil, starter.text, name, version, required)
}

// starters are formats of the type's name, its version field, and that field's name in a list.
var starters = map[string]struct{ text, version string }{
	".avsc": {`{
  "type": "record",
  "name": "%[1]s",
  "namespace": "events",
  "doc": "The starter's deposit. Give it your own fields, and run kgen regen.",
  "fields": [
    {"name": "account", "type": "string"},
    {"name": "amount", "type": "long"}%[2]s
  ]
}
`, `,
    {"name": "version", "type": "long"}`},
	".proto": {`syntax = "proto3";

package events;

// The starter's deposit. Give it your own fields, and run kgen regen.
message %[1]s {
  string account = 1;
  int64 amount = 2;%[2]s
}
`, `
  int64 version = 3;`},
	".json": {`{
  "$schema": "http://json-schema.org/draft-07/schema#",
  "title": "%[1]s",
  "description": "The starter's deposit. Give it your own fields, and run kgen regen.",
  "type": "object",
  "properties": {
    "account": {"type": "string"},
    "amount": {"type": "integer"}%[2]s
  },
  "required": ["account", "amount"%[3]s],
  "additionalProperties": false
}
`, `,
    "version": {"type": "integer"}`},
}
