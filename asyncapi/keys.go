package asyncapi

import (
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/spelling"
)

// A shape has the keys of one of AsyncAPI's objects that say what a service does.
type shape struct {
	name                 string
	common, only2, only3 string // with spaces between them
}

var (
	documentShape  = shape{"document", "channels servers defaultContentType", "", "operations"}
	channelShape   = shape{"channel", "servers parameters bindings", "publish subscribe", "address messages"}
	operationShape = shape{"operation", "traits bindings", "message", "action channel messages reply"}
	messageShape   = shape{"message", "payload headers contentType traits bindings", "schemaFormat", ""}
)

// checkKeys refuses a key that is misspelled or of the other version, since passing over it
// would leave out a topic or a schema in silence. Any other unknown key does no harm.
func (r *reader) checkKeys(n *node, s shape) {
	own, foreign, other := s.only2, s.only3, 3
	if r.version == 3 {
		own, foreign, other = foreign, own, 2
	}
	known := strings.Fields(s.common + " " + own)
	for key, value := range n.members() {
		if slices.Contains(known, key) || strings.HasPrefix(key, "x-") || !r.spend(value.place, len(key), 0) {
			continue
		}
		if slices.Contains(strings.Fields(foreign), key) {
			r.fail(value.place, "only in AsyncAPI %d does the %s have the key %s, and the document has version %d: correct the version, or convert this part", other, s.name, key, r.version)
		} else if near, ok := spelling.Nearest(key, known); ok && len(near) <= len(key)+2 {
			r.fail(value.place, "the %s has the unknown key %s: did you mean %s?", s.name, spelling.Quote(key), near)
		}
	}
}
