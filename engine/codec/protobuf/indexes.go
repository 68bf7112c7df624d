package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// A payload begins with indexes, which say which of the schema's messages follows: their
// count, the position of a message in the file, that of a message within it, and so on. All
// are zigzag varints. The usual case, the file's first message, is shortened to one zero.

// indexed is a message with the bytes that select it.
type indexed struct {
	descriptor protoreflect.MessageDescriptor
	indexes    []byte
}

func (s *schema) index(messages protoreflect.MessageDescriptors, parents []int64) {
	position := int64(0)
	for i := range messages.Len() {
		message := messages.Get(i)
		if !message.IsMapEntry() {
			path := append(slices.Clone(parents), position)
			indexes := []byte{0}
			if len(path) > 1 || position > 0 {
				indexes = binary.AppendVarint(nil, int64(len(path)))
				for _, index := range path {
					indexes = binary.AppendVarint(indexes, index)
				}
			}
			s.messages[string(message.FullName())] = indexed{message, indexes}
			s.index(message.Messages(), path)
		}
		if s.counts(message) {
			position++
		}
	}
}

// counts says whether a message has a position. Confluent's Java client counts those that the
// registered schema declares, which leaves out the entry that a map<K, V> implies.
func (s *schema) counts(message protoreflect.MessageDescriptor) bool {
	return s.declaresEntries || !message.IsMapEntry()
}

var errIndexes = errors.New("the schema's id is not followed by Protobuf message indexes: " +
	"the producer must use Confluent's wire format, and not its deprecated one")

// split returns the message that a payload's indexes select, and the bytes after them.
func (s *schema) split(payload []byte) (protoreflect.MessageDescriptor, []byte, error) {
	count, n := binary.Varint(payload)
	if n <= 0 || count < 0 || count > maxDepth {
		return nil, nil, errIndexes
	}
	payload = payload[n:]
	var message protoreflect.MessageDescriptor
	for range max(count, 1) {
		var index int64
		if count > 0 {
			if index, n = binary.Varint(payload); n <= 0 || index < 0 {
				return nil, nil, errIndexes
			}
			payload = payload[n:]
		}
		among, owner := s.file.Messages(), protoreflect.FullName("its schema")
		if message != nil {
			among, owner = message.Messages(), message.FullName()
		}
		if message = s.at(among, index); message == nil {
			return nil, nil, fmt.Errorf("the record's message index is %d, and %s has no such message", index, owner)
		}
	}
	return message, payload, nil
}

func (s *schema) at(messages protoreflect.MessageDescriptors, index int64) protoreflect.MessageDescriptor {
	if index >= int64(messages.Len()) {
		return nil
	}
	// A client that takes its indexes from a descriptor counts entries too. That reading is
	// used where the other finds nothing.
	found := messages.Get(int(index))
	for i := 0; i < messages.Len() && index >= 0; i++ {
		if message := messages.Get(i); s.counts(message) {
			if index == 0 {
				found = message
			}
			index--
		}
	}
	if found.IsMapEntry() {
		return nil
	}
	return found
}
