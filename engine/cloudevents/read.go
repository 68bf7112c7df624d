package cloudevents

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
)

// Unwrap implements service.Envelope. It returns a record in binary mode.
func (Mode) Unwrap(r *kgo.Record) (*kgo.Record, error) {
	headers := event.Headers(r.Headers)
	var err error
	switch media, hasVersion := mediaType(contentTypeOf(headers)), headers.Get(versionHeader) != nil; {
	case r.Value == nil && !hasVersion:
		return r, nil // a plain tombstone, as tools for compacted topics write
	case r.Value == nil:
	case strings.HasPrefix(media, "application/cloudevents-batch"):
		return nil, errors.New("the record is a batch of CloudEvents, which their binding for Kafka does not allow: have its producer send each event as a record")
	case media == structuredType:
		r, err = parse(r)
	case strings.HasPrefix(media, "application/cloudevents"):
		return nil, fmt.Errorf("the record is a CloudEvent in the format %.100q: have its producer use %s, or binary mode", media, structuredType)
	case hasVersion:
	case bytes.Contains(r.Value, []byte(`"specversion"`)): // many producers of structured events set no header
		r, err = parse(r)
	case headers.Get("ce-specversion") != nil:
		return nil, errors.New("the record has the headers of a CloudEvent in HTTP, such as ce-id: have its producer spell them as in Kafka, such as ce_id")
	default:
		return nil, fmt.Errorf("the record is not a CloudEvent: it has neither the header %s nor the content type %s. Have its producer send one, or change envelope in kgen.yaml",
			versionHeader, structuredType)
	}
	if err == nil {
		err = checkRequired(r.Headers)
	}
	if err != nil {
		return nil, fmt.Errorf("the record is not a valid CloudEvent: %w", err)
	}
	return r, nil
}

func checkRequired(headers event.Headers) error {
	for _, name := range [...]string{versionHeader, idHeader, sourceHeader, typeHeader} {
		if len(headers.Get(name)) == 0 {
			return fmt.Errorf("it lacks the attribute %s", strings.TrimPrefix(name, prefix))
		}
	}
	if version := headers.Get(versionHeader); string(version) != specVersion {
		return fmt.Errorf("its specversion is %.20q, and only %s is read", version, specVersion)
	}
	return nil
}

// parse turns a record in structured mode into one in binary mode.
func parse(r *kgo.Record) (*kgo.Record, error) {
	text := bytes.TrimPrefix(r.Value, []byte("\ufeff"))
	if !utf8.Valid(text) { // decoding would replace bytes that may tell two ids apart
		return nil, errors.New("its value is not JSON in UTF-8")
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(text, &members); err != nil {
		if _, broken := errors.AsType[*json.SyntaxError](err); broken {
			return nil, fmt.Errorf("its value is not JSON: %w", err)
		}
		return nil, errors.New("its value is not a JSON object")
	}

	// Any attributes in the headers are only copies.
	headers := event.Headers(slices.DeleteFunc(slices.Clone(r.Headers), isAttribute))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		raw := members[name]
		if name == "data" || name == "data_base64" || isNull(raw) {
			continue
		}
		value, isString := stringOf(raw)
		if !isString && slices.Contains(stringAttributes, name) {
			return nil, fmt.Errorf("its attribute %s is %.50s, and must be a string", name, raw)
		}
		if name == "datacontenttype" {
			headers = append(headers, header(contentTypeHeader, value))
		} else {
			headers = append(headers, header(prefix+name, value))
		}
	}
	contentType := contentTypeOf(headers)
	if contentType == "" && !isNull(members["data"]) {
		headers = append(headers, header(contentTypeHeader, jsonType))
	}

	unwrapped := new(*r)
	var err error
	unwrapped.Headers = headers
	unwrapped.Value, err = dataOf(members["data"], members["data_base64"], contentType == "" || isJSON(contentType))
	return unwrapped, err
}

var stringAttributes = []string{"specversion", "id", "source", "type", "datacontenttype", "dataschema", "subject", "time"}

// dataOf never returns nil: by the binding, a structured event without data is no tombstone.
func dataOf(data, encoded json.RawMessage, isJSON bool) ([]byte, error) {
	switch {
	case !isNull(encoded) && !isNull(data):
		return nil, errors.New("it has both data and data_base64")
	case !isNull(encoded):
		text, isString := stringOf(encoded)
		value, err := base64.StdEncoding.AppendDecode([]byte{}, []byte(text))
		if err != nil || !isString {
			return nil, errors.New("its data_base64 is not a string in base64")
		}
		return value, nil
	case data != nil && isJSON:
		return data, nil
	case isNull(data):
		return []byte{}, nil
	}
	text, _ := stringOf(data)
	return append([]byte{}, text...), nil
}

func isNull(raw json.RawMessage) bool { return raw == nil || string(raw) == "null" }

// stringOf returns the content of a JSON string, and any other value as it was written.
func stringOf(raw json.RawMessage) (text string, isString bool) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw), false
	}
	return text, true
}
