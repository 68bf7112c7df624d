package cloudevents

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
)

// notInherited are the attributes that would be false of an event that was made from
// another. So would the content type of other data, and the type of data that has its own.
var notInherited = []string{versionHeader, idHeader, sourceHeader, timeHeader, dataSchemaHeader}

// Disown implements service.Envelope. If a handler has passed its input's headers on, it
// removes those that identify the input or describe its data.
func (Mode) Disown(output event.Event, input *kgo.Record) event.Headers {
	if output.Headers.Get(idHeader) == nil && output.Headers.Get(versionHeader) == nil {
		return output.Headers // the handler chose each attribute, even if it equals the input's
	}
	own := slices.Clone(output.Headers)
	for _, its := range input.Headers {
		describesInput := slices.Contains(notInherited, its.Key) ||
			isContentType(its) && !bytes.Equal(output.Value, input.Value) || its.Key == typeHeader && output.Data != nil
		// Only the first is the copy: the handler may have appended the same again.
		if i := slices.IndexFunc(own, func(h event.Header) bool { return h.Key == its.Key && bytes.Equal(h.Value, its.Value) }); describesInput && i >= 0 {
			own = slices.Delete(own, i, i+1)
		}
	}
	return own
}

// Wrap implements service.Envelope.
func (m Mode) Wrap(e event.Event, usual service.Attributes) (event.Event, error) {
	given := e.Headers
	if id := given.Get(idHeader); id != nil && string(id) != e.ID {
		return e, fmt.Errorf("the event's header %s is %.200q, which is not its ID: to send that event, set ID to it; to send a new one, leave that header out, with %s and %s if they are another's",
			idHeader, id, sourceHeader, timeHeader)
	}
	attributes := event.Headers{
		header(versionHeader, specVersion), header(idHeader, e.ID),
		header(sourceHeader, cmp.Or(string(given.Get(sourceHeader)), usual.Source)),
		header(typeHeader, cmp.Or(string(given.Get(typeHeader)), usual.Type)),
	}
	var others event.Headers
	for _, h := range given {
		switch {
		case !isAttribute(h):
			others = append(others, h)
		case !isContentType(h) && attributes.Get(h.Key) == nil && len(given.Get(h.Key)) > 0:
			attributes = append(attributes, event.Header{Key: h.Key, Value: given.Get(h.Key)})
		}
	}
	if e.Value != nil {
		attributes = append(attributes, header(contentTypeHeader, chooseContentType(contentTypeOf(given), usual.Codec, e.Value)))
	}
	for _, h := range attributes {
		if err := checkAttribute(h); err != nil {
			return e, fmt.Errorf("the event cannot be a CloudEvent: its header %.100q %w", h.Key, err)
		}
	}

	if m == Structured && e.Value != nil {
		e.Value, attributes = format(attributes, e.Value), event.Headers{header(contentTypeHeader, structuredType+"; charset=UTF-8")}
	}
	e.Headers = slices.Concat(others, attributes)
	return e, nil
}

func chooseContentType(given, codec string, data []byte) string {
	switch {
	case codec == "avro", codec == "protobuf":
		return "application/" + codec
	case codec != "": // after a schema's id, even JSON is binary
	case given != "":
		return given
	case json.Valid(data) && utf8.Valid(data):
		return jsonType
	}
	return "application/octet-stream"
}

// checkAttribute returns what is wrong with a header, as the end of a sentence.
func checkAttribute(h event.Header) error {
	name, value := strings.TrimPrefix(h.Key, prefix), string(h.Value)
	switch {
	case !utf8.ValidString(value):
		return errors.New("must be UTF-8 text")
	case h.Key == contentTypeHeader:
		if strings.HasPrefix(mediaType(value), "application/cloudevents") {
			return errors.New("says that the value is a CloudEvent already: send only its data")
		}
	case name == "" || name == "data" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") != "":
		return errors.New("must name an attribute, in a-z and 0-9 only")
	case h.Key == timeHeader:
		if _, err := time.Parse(time.RFC3339, strings.ToUpper(value)); err != nil {
			return errors.New("must be a time in RFC 3339, such as 2026-01-31T12:00:00Z")
		}
	case h.Key == sourceHeader:
		if _, err := url.Parse(value); err != nil {
			return errors.New("must be a URI or a relative one, such as /orders")
		}
	}
	return nil
}

// format returns an event in the JSON format. JSON data is copied as it is, and not
// compacted, so that a consumer finds the same bytes in either mode.
func format(attributes event.Headers, data []byte) []byte {
	text := append(make([]byte, 0, 256+len(data)*4/3), '{')
	for _, h := range attributes {
		name := strings.TrimPrefix(h.Key, prefix)
		if h.Key == contentTypeHeader {
			name = "datacontenttype"
		}
		text = append(appendString(append(text, `"`+name+`":`...), h.Value), ',')
	}
	switch contentType := contentTypeOf(attributes); {
	case isJSON(contentType) && json.Valid(data) && utf8.Valid(data):
		text = append(append(text, `"data":`...), data...)
	case isUTF8Text(contentType) && !isJSON(contentType) && utf8.Valid(data):
		text = appendString(append(text, `"data":`...), data)
	default:
		text = append(base64.StdEncoding.AppendEncode(append(text, `"data_base64":"`...), data), '"')
	}
	return append(text, '}')
}

func appendString(to, text []byte) []byte {
	quoted, _ := json.Marshal(string(text)) // a string always can be
	return append(to, quoted...)
}
