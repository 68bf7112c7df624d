package codec

// As is an event's Data together with its type. It is needed only where Value could be of
// several of the topic's types, as a json.RawMessage can.
type As struct {
	// Type is the Event or the Name of a [Type].
	Type  string
	Value any
}

// Text is an event's Data or KeyData as it was typed on a command line: JSON or, failing
// that, a string without its quotes.
type Text []byte
