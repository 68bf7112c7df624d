package load

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
)

var (
	protobufStart = regexp.MustCompile(`(?m)^\s*(syntax\s*=|edition\s*=|message\s+\w+\s*\{)`)
	avroIDLStart  = regexp.MustCompile(`(?m)^\s*(protocol|record)\s+\w+\s*\{`)
	asyncAPIStart = regexp.MustCompile(`(?m)^asyncapi:`)
)

// checkLanguage refuses a file that is plainly something else than a schema in the
// language that it is listed for. That language's parser would only name a symptom.
func checkLanguage(file string, text []byte, want specs.Codec) error {
	got, cause := languageOf(text)
	if got != "" && got != want {
		cause = "this is " + got.Title() + ", not " + want.Title() + ": give the file the extension " + got.Extension() + ", and the topic the codec " + string(got)
	}
	if cause == "" {
		return nil
	}
	return &schemas.Error{File: file, Line: 1, Cause: errors.New(cause)}
}

// languageOf returns a text's language if that is beyond doubt, or else why it is no schema.
func languageOf(text []byte) (language specs.Codec, noSchema string) {
	const asyncAPI = "this is an AsyncAPI document: give it to kgen new --asyncapi"
	if !json.Valid(text) {
		switch {
		case avroIDLStart.Match(text):
			return "", "this is Avro IDL: convert it with avro-tools idl2schemata"
		case protobufStart.Match(text):
			return specs.CodecProtobuf, ""
		case asyncAPIStart.Match(text):
			return "", asyncAPI
		}
		return "", ""
	}
	var top struct {
		Type       any             `json:"type"`
		Fields     json.RawMessage `json:"fields"`
		Dialect    string          `json:"$schema"`
		Properties json.RawMessage `json:"properties"`
		Protocol   string          `json:"protocol"`
		AsyncAPI   string          `json:"asyncapi"`
		Schema     string          `json:"schema"`
	}
	var union []json.RawMessage
	if json.Unmarshal(text, &union) == nil && len(union) > 0 {
		return specs.CodecAvro, ""
	}
	_ = json.Unmarshal(text, &top) // it fills the fields that fit
	switch {
	case slices.Contains([]string{"record", "enum", "fixed", "long", "int", "bytes"}, typeName(top.Type)):
		return specs.CodecAvro, ""
	case top.AsyncAPI != "":
		return "", asyncAPI
	case top.Type == nil && top.Protocol != "":
		return "", "this is an Avro protocol: put its types in an .avsc file"
	case top.Type == nil && top.Schema != "":
		return "", `this is a registry's reply, with the schema as a string in "schema": save only that, as jq -r .schema prints it`
	case top.Fields == nil && (top.Dialect != "" || top.Properties != nil && typeName(top.Type) == "object"):
		return specs.CodecJSONSchema, ""
	}
	return "", ""
}

func typeName(value any) string {
	name, _ := value.(string)
	return name
}
