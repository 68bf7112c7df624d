package profiles

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/internal/yamldoc"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

type schema = jsonschema.Schema

type properties = map[string]*schema

var schemas = map[string]func() ([]byte, error){
	"answers": encodeOnce("kgen.yaml", questions.AnswersVersion, answersSchema),
	"profile": encodeOnce("A kgen profile", profileVersion, profileSchema),
	"policy":  encodeOnce("A kgen policy", profileVersion, policySchema),
}

// SchemaNames lists the formats that have a schema.
func SchemaNames() []string { return slices.Sorted(maps.Keys(schemas)) }

// Schema returns the JSON Schema of a format, for editors and forms. It has
// only the canonical spellings, and none of the rules that tie answers together.
func Schema(name string) ([]byte, error) {
	encode, ok := schemas[name]
	if !ok {
		return nil, spelling.Unknown("format", name, SchemaNames())
	}
	return encode()
}

func encodeOnce(title string, newest int, build func() *schema) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		s := build()
		s.Schema, s.Title = "http://json-schema.org/draft-07/schema#", title
		version := &schema{Description: "The version of this format.", Type: "integer"}
		for n := 1; n <= newest; n++ {
			version.Enum = append(version.Enum, n)
		}
		s.Properties[yamldoc.VersionKey] = version
		text, err := json.MarshalIndent(s, "", "  ")
		return append(text, '\n'), err
	})
}

// withVars holds the encoder of each schema that names vars, for a run over many projects.
var withVars sync.Map

// AnswersSchema returns the schema of kgen.yaml for a project that is asked these vars.
func AnswersSchema(vars []specs.TeamVar) ([]byte, error) {
	if len(vars) == 0 {
		return Schema("answers")
	}
	key, err := json.Marshal(vars)
	if err != nil {
		return nil, err
	}
	encode, _ := withVars.LoadOrStore(string(key), encodeOnce("kgen.yaml", questions.AnswersVersion, func() *schema {
		s, keys := answersSchema(), properties{}
		for _, v := range vars {
			keys[v.Key] = varValue(v.Summary)
			for _, value := range v.Allowed {
				keys[v.Key].Enum = append(keys[v.Key].Enum, value)
			}
		}
		s.Properties[questions.VarsKey] = object(aboutVars, keys)
		return s
	}))
	return encode.(func() ([]byte, error))()
}

const aboutVars = "The answers to the vars of the team's policy and profile."

// varValue allows what YAML takes for a number or a switch, since kgen reads it as text.
func varValue(about string) *schema {
	return &schema{Description: about, Types: []string{"string", "number", "boolean"}}
}

func answersSchema() *schema {
	settings := properties{}
	for _, def := range Builtin().defaults.Settings {
		about := fmt.Sprintf("%s Default: %s.", def.Reason, def.Value)
		if def.Min != "" {
			about += fmt.Sprintf(" From %s to %s.", def.Min, def.Max)
		}
		settings[def.Key] = scalar(about)
	}
	keys := properties{
		questions.SettingsKey: object("Settings that differ from the profile's.", settings),
		questions.ProfilesKey: text("The team's profiles: a folder, relative to this file, or GIT_URL#REF."),
		questions.VarsKey:     {Description: aboutVars, Type: "object", AdditionalProperties: varValue("")},
	}
	for _, q := range specs.Form().Questions() {
		keys[q.Key] = answerSchema(q)
		if q.Section != "" {
			keys[q.Section] = sectionSchema(q)
		}
	}
	return object("", keys)
}

func answerSchema(q questions.Question) *schema {
	usage := strings.ReplaceAll(q.Usage, "`", "")
	s := text(strings.TrimSpace(strings.ToUpper(usage[:1]) + usage[1:] + ". " + q.Help))
	s.Enum = anys(q.Values())
	if q.List && q.Section == "" {
		s.Type, s.Types, s.Items, s.MaxItems = "", []string{"array", "string"}, text(""), &q.MaxItems
	}
	return s
}

// sectionSchema describes inputs or outputs, whose entries may be bare names.
func sectionSchema(q questions.Question) *schema {
	keys := properties{questions.EntryKey: text("The topic's name.")}
	for _, own := range q.PerTopic {
		keys[own.Key] = answerSchema(own)
	}
	entry := object("", keys, questions.EntryKey)
	entry.Type, entry.Types = "", []string{"object", "string"}
	s := list(fmt.Sprintf("The service's %s, in place of %s.", q.Section, q.Key), entry)
	s.MaxItems = &q.MaxItems
	return s
}

func profileSchema() *schema {
	answers := properties{}
	for _, q := range specs.Form().Questions() {
		if len(q.Choices) > 0 && q.Key != specs.KeyLayout {
			answers[q.Key] = oneOrMore(q.Values())
		}
	}
	lines := list("", object("", properties{
		"text":  text("One sentence. ${KEY} is the value of an answer or a setting."),
		"when":  when(),
		"brief": {Description: "Show it in the wizard too.", Type: "boolean"},
	}, "text"))
	return withDefinitions(object("", properties{
		"name":     text("What --profile calls it."),
		"summary":  text("One line, for kgen profiles."),
		"extends":  text("The profile whose answers, settings, guarantee and files come first."),
		"answers":  object("The value, or values, that each answer may have.", answers),
		"requires": list("The answers that have no default under this profile.", enum(specs.Form().QuestionKeys())),
		"settings": list("", object("", properties{
			"key":    enum(specs.Form().SettingKeys()),
			"value":  scalar(""),
			"when":   when(),
			"fixed":  {Description: "Forbid any other value.", Type: "boolean"},
			"reason": text("Why, for kgen explain and kgen regen to show."),
		}, "key", "value", "reason")),
		"guarantee": object("Lines to add to the guarantee.", properties{"promises": lines, "limits": lines.CloneSchemas()}),
		"files":     filesSchema(),
		"vars":      varsSchema(),
	}, "name", "summary"))
}

func policySchema() *schema {
	const reason = "Why, for kgen explain and for a refusal to show."
	return withDefinitions(object("", properties{
		"answers": list("", object("", properties{
			"key": enum(policyKeys()), "default": text(""), "allowed": list("", text("")), "locked": text(""), "reason": text(reason),
			"pattern": text("A regular expression that all of a name must match."),
		}, "key", "reason")),
		"settings": list("", object("", properties{
			"key": enum(specs.Form().SettingKeys()), "when": when(), "reason": text(reason),
			"default": scalar(""), "min": scalar(""), "max": scalar(""), "locked": scalar(""),
		}, "key", "reason")),
		"files":       filesSchema(),
		"vars":        varsSchema(),
		"kgen-source": text("The git URL from which projects and their CI get kgen."),
	}))
}

func varsSchema() *schema {
	s := list("Questions of the team's own, whose answers its templates have as .Vars.KEY.", object("", properties{
		"key":     {Description: "What --var and templates call it.", Type: "string", Pattern: varKeyPattern},
		"summary": text("One line, for the wizard to ask with."),
		"default": varValue("Without one, the var must be given. An empty one makes it optional."),
		"allowed": list("The values that it may have.", varValue("")),
		"pattern": text("A regular expression that all of the value must match."),
	}, "key", "summary"))
	s.MaxItems = new(maxVars)
	return s
}

func filesSchema() *schema {
	file := object("", properties{
		"path":       text("Where it goes in the project. It may be a template, such as deploy/{{.Name}}.yaml."),
		"omit":       {Description: "Leave the file out of the project.", Type: "boolean"},
		"executable": {Description: "Whether it can be run. By default, whether its template can.", Type: "boolean"},
		"template":   text("A Go text/template in this folder."),
		"owner":      enum(fileOwners),
		"when":       when(),
	}, "path")
	file.AnyOf = []*schema{{Required: []string{"template"}}, {Required: []string{"omit"}}}
	return list("Files to add to a project, to put in place of kgen's templates, or to leave out.", file)
}

func when() *schema { return &schema{Ref: "#/definitions/when"} }

func withDefinitions(s *schema) *schema {
	facts := properties{}
	for name, values := range specs.FactValues() {
		facts[name] = oneOrMore(values)
	}
	s.Definitions = properties{"when": object("It holds if every fact has one of its values.", facts)}
	return s
}

func object(about string, keys properties, required ...string) *schema {
	return &schema{Description: about, Type: "object", Properties: keys, Required: required, AdditionalProperties: &schema{Not: &schema{}}}
}

func list(about string, items *schema) *schema {
	return &schema{Description: about, Type: "array", Items: items}
}

func text(about string) *schema { return &schema{Description: about, Type: "string"} }

func scalar(about string) *schema {
	return &schema{Description: about, Types: []string{"string", "integer", "boolean"}}
}

func enum(values []string) *schema { return &schema{Enum: anys(values)} }

func oneOrMore(values []string) *schema {
	return &schema{AnyOf: []*schema{enum(values), list("", enum(values))}}
}

// anys returns values as YAML reads them when they have no quotes.
func anys(values []string) []any {
	var out []any
	for _, value := range values {
		if json.Valid([]byte(value)) { // a number, true or false
			out = append(out, json.RawMessage(value))
		} else {
			out = append(out, value)
		}
	}
	return out
}
