package profiles

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func validate(t *testing.T, format string, document []byte) error {
	t.Helper()
	text, err := Schema(format)
	if err != nil {
		t.Fatal(err)
	}
	var s schema
	if err := json.Unmarshal(text, &s); err != nil {
		t.Fatal(err)
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal(document, &value); err != nil {
		t.Fatal(err)
	}
	return resolved.Validate(value)
}

func TestSchemasAcceptOurOwnFiles(t *testing.T) {
	for pattern, format := range map[string]string{
		"../golden/*/kgen.yaml.golden":          "answers",
		"builtin/*.yaml":                        "profile",
		"../docs/platform/profiles/ledger.yaml": "profile",
		"../docs/platform/profiles/policy.yaml": "policy",
	} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err == nil {
				err = validate(t, format, text)
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestSchemasRefuseMistakes(t *testing.T) {
	for document, format := range map[string]string{
		"semantics: twice":                              "answers",
		"inputs: [{topic: a, event: [A]}]":              "answers",
		"outputs: [{topic: a, ordering: none}]":         "answers",
		"semantic: at-least-once":                       "answers",
		"set: {consumer.worker: 1}":                     "answers",
		"{name: a, summary: s, answers: {role: [all]}}": "profile",
		"settings: [{key: consumer.workers, max: 1}]":   "policy",

		"files: [{path: a, template: b, when: {consumes: maybe}}]": "policy",
	} {
		if validate(t, format, []byte(document)) == nil {
			t.Errorf("%s passes as %s", document, format)
		}
	}
}

func TestSchemasHaveEveryKeyThatIsRead(t *testing.T) {
	var compare func(s *schema, typ reflect.Type)
	compare = func(s *schema, typ reflect.Type) {
		if typ.Kind() == reflect.Slice {
			compare(s.Items, typ.Elem())
		}
		if typ.Kind() != reflect.Struct {
			return
		}
		var keys []string
		for _, field := range reflect.VisibleFields(typ) {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" && key != "version" {
				if keys = append(keys, key); s.Properties[key] != nil {
					compare(s.Properties[key], field.Type)
				}
			}
		}
		if slices.Sort(keys); !slices.Equal(keys, slices.Sorted(maps.Keys(s.Properties))) {
			t.Errorf("%s has the keys %v, and its schema has others", typ, keys)
		}
	}
	compare(profileSchema(), reflect.TypeFor[Profile]())
	compare(policySchema(), reflect.TypeFor[policy]())
}
