// Package cloudevents reads and writes CloudEvents 1.0, by their binding for Kafka. Give a
// topic [Binary] or [Structured] in a service's Definition.
//
// The rest of the engine, and the team's code, see every event in binary mode: the data is
// the record's value, each attribute is a header such as ce_source, and the data's media
// type is the header content-type. To set an attribute, set its header. The exception is
// the id, which is the event's ID.
//
// No time is added to an event, as that would make a resend differ from the first send.
package cloudevents

import (
	"mime"
	"strings"

	"github.com/kgen/kgen/engine/event"
)

// Mode is a service.Envelope. It says how events are written: either mode reads both.
type Mode int

const (
	// Binary writes the attributes as headers.
	Binary Mode = iota
	// Structured writes the attributes and the data as one JSON value. It writes a tombstone
	// in binary mode, as a record with a value would not be one.
	Structured
)

const (
	specVersion = "1.0"

	prefix            = "ce_"
	versionHeader     = prefix + "specversion"
	idHeader          = prefix + "id"
	sourceHeader      = prefix + "source"
	typeHeader        = prefix + "type"
	timeHeader        = prefix + "time"
	dataSchemaHeader  = prefix + "dataschema"
	contentTypeHeader = "content-type"

	jsonType       = "application/json"
	structuredType = "application/cloudevents+json"
)

// Headers implements service.Envelope.
func (Mode) Headers() (id, eventType string) { return idHeader, typeHeader }

// isContentType allows for producers that spell the header as HTTP does, or as an attribute.
func isContentType(h event.Header) bool {
	return strings.EqualFold(h.Key, contentTypeHeader) || h.Key == prefix+"datacontenttype"
}

// isAttribute reports whether a header is part of an event in binary mode.
func isAttribute(h event.Header) bool { return strings.HasPrefix(h.Key, prefix) || isContentType(h) }

func contentTypeOf(headers event.Headers) (contentType string) {
	for _, h := range headers {
		if isContentType(h) && (contentType == "" || !strings.HasPrefix(h.Key, prefix)) {
			contentType = string(h.Value)
		}
	}
	return contentType
}

// mediaType returns a content type in lower case, without its parameters.
func mediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(contentType string) bool {
	name := mediaType(contentType)
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json")
}

// isUTF8Text reports whether data of a content type can be written as a JSON string.
func isUTF8Text(contentType string) bool {
	name, parameters, err := mime.ParseMediaType(contentType)
	charset := parameters["charset"]
	return err == nil && strings.HasPrefix(name, "text/") && (charset == "" || strings.EqualFold(charset, "utf-8"))
}

func header(name, value string) event.Header { return event.Header{Key: name, Value: []byte(value)} }
