package specs

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
)

// SchemaRef is one value of --schema or --key-schema: [EVENT=]FILE[#TYPE].
type SchemaRef struct {
	Event string
	File  string // with forward slashes; once the schemas are read, from the project's folder
	Type  string
}

// noSchema lets a topic do without a schema or a package that the service has.
const noSchema = "none"

const maxSchemaRefLen = 1024

// SchemaRefs returns the values of a canonical answer.
func SchemaRefs(answer string) (refs []SchemaRef) {
	for _, text := range questions.Items(answer) {
		if text != noSchema {
			refs = append(refs, splitSchemaRef(text))
		}
	}
	return refs
}

// SchemaAnswer undoes SchemaRefs.
func SchemaAnswer(refs ...SchemaRef) string {
	texts := make([]string, len(refs))
	for i, ref := range refs {
		texts[i] = ref.String()
	}
	return questions.List(texts...)
}

// splitSchemaRef takes = and # for a part of the path where they cannot be separators:
// in a path that begins with a dot or a slash, and before the file's extension.
func splitSchemaRef(text string) (ref SchemaRef) {
	if event, rest, ok := strings.Cut(text, "="); ok && !strings.ContainsAny(text[:1], `./\`) {
		if _, err := parseEventType(strings.TrimSpace(event)); err == nil {
			ref.Event, text = strings.TrimSpace(event), strings.TrimSpace(rest)
		}
	}
	ref.File = text
	for i := range len(text) {
		if text[i] == '#' && (SchemaRef{File: text[:i]}).Language() != "" {
			ref.File, ref.Type = text[:i], strings.TrimSpace(text[i+1:])
			break
		}
	}
	ref.File = path.Clean(strings.ReplaceAll(ref.File, `\`, "/"))
	return ref
}

func (r SchemaRef) String() string {
	text := r.File
	if r.Event != "" {
		text = r.Event + "=" + text
	} else if strings.Contains(text, "=") && !strings.ContainsAny(text[:1], "./") {
		text = "./" + text
	}
	if r.Type != "" {
		text += "#" + r.Type
	}
	return text
}

// Language returns the codec that the file's extension stands for, if any.
func (r SchemaRef) Language() Codec {
	for codec, l := range languages {
		if strings.EqualFold(path.Ext(r.File), l.extension) {
			return codec
		}
	}
	return ""
}

// fits reports whether a codec can take the file. Avro's schemas are JSON, and are often named so.
func (r SchemaRef) fits(codec Codec) bool {
	return r.Language() == codec.Language() || codec == CodecAvro && r.Language() == CodecJSONSchema
}

// otherFiles says what to do with a file that is often taken for a schema.
var otherFiles = map[string]string{
	".avdl": "it is Avro IDL: convert it with avro-tools idl2schemata",
	".avpr": "it is an Avro protocol: put its types in an .avsc file",
	".avro": "that extension is for Avro's data files: rename a schema to .avsc, or extract one with avro-tools getschema",
	".yaml": yamlFile, ".yml": yamlFile,
	".pb": descriptorFile, ".desc": descriptorFile, ".binpb": descriptorFile,
}

const (
	yamlFile       = "it is YAML: convert a JSON Schema to JSON, or give an AsyncAPI document to --asyncapi"
	descriptorFile = "it is a compiled descriptor: name the .proto file"
)

func parseSchemaRef(value string) (string, error) {
	if strings.EqualFold(value, noSchema) {
		return noSchema, nil
	}
	ref, problem := splitSchemaRef(value), ""
	switch other := otherFiles[strings.ToLower(path.Ext(ref.File))]; {
	case len(value) > maxSchemaRefLen:
		problem = fmt.Sprintf("the limit is %d bytes", maxSchemaRefLen)
	case !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl):
		problem = "its name has a control character, or is not UTF-8: rename it"
	case strings.Contains(value, "://"):
		problem = "kgen fetches nothing: save the schema, and name that file"
	case other != "":
		problem = other
	case ref.Language() == "" || strings.Contains(value, ","):
		problem = "its name must end in .avsc for Avro, .proto for Protobuf or .json for JSON Schema, and its path can have no comma"
	default:
		return ref.String(), nil
	}
	return "", fmt.Errorf("%s cannot be a schema file: %s", spelling.Quote(value), problem)
}

func parseKeySchemaRef(value string) (string, error) {
	text, err := parseSchemaRef(value)
	if err == nil && splitSchemaRef(text).Event != "" {
		return "", errors.New("a topic's keys have one type, whatever the event: write FILE or FILE#TYPE")
	}
	return text, err
}
