package event

import (
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"
)

// Listed is a key and a value as a listing shows them: as text where they are
// text, and otherwise in base64.
type Listed struct {
	Key         *string `json:"key"`
	KeyBase64   string  `json:"key_base64,omitempty"`
	Value       *string `json:"value"`
	ValueBase64 string  `json:"value_base64,omitempty"`
}

// Decoded is what a listing adds for a topic with a schema or an envelope.
type Decoded struct {
	DecodedKey   json.RawMessage `json:"decoded_key,omitempty"`
	DecodedValue json.RawMessage `json:"decoded_value,omitempty"`
	// DecodeError says why one of those is missing.
	DecodeError string `json:"decode_error,omitempty"`
}

// List prepares a key and a value for a listing.
func List(key, value []byte) (l Listed) {
	l.Key, l.KeyBase64 = textOrBase64(key)
	l.Value, l.ValueBase64 = textOrBase64(value)
	return l
}

func textOrBase64(b []byte) (*string, string) {
	if b == nil || !utf8.Valid(b) {
		return nil, base64.StdEncoding.EncodeToString(b)
	}
	return new(string(b)), ""
}

// ListedHeader is a header as a listing shows it.
type ListedHeader struct {
	Name        string  `json:"name"`
	Value       *string `json:"value"`
	ValueBase64 string  `json:"value_base64,omitempty"`
}

// ListHeaders prepares headers for a listing.
func ListHeaders(headers Headers) []ListedHeader {
	listed := make([]ListedHeader, len(headers))
	for i, h := range headers {
		listed[i].Name = h.Key
		listed[i].Value, listed[i].ValueBase64 = textOrBase64(h.Value)
	}
	return listed
}
