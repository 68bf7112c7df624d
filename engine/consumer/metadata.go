package consumer

import (
	"fmt"
	"strconv"
	"strings"
)

// metadata is what a commit stores beside its offset.
type metadata struct {
	// partitions is how many the topic had when the group began. An original partition
	// without a commit begins at Start. One that was added later is read from its
	// beginning, since none of its records may be skipped.
	partitions int32
	// since is when the group began, in Unix milliseconds, if some partitions had no
	// leader to say where they ended then. Otherwise it is 0.
	since int64
	// topicID is the shortID of the topic that the offset is in. A commit names its topic
	// only by name, so it can land in a topic that has been created again.
	topicID string

	// The rest is for a service with a store.
	store string
	// origin is the offset from which the store has had every record, or -1 if
	// that is not known. An empty store is filled again from there.
	origin int64
	// moves counts the times that someone has moved the position by hand. A store that
	// is restored from before such a move cannot be repaired by reading on from its
	// position.
	moves int
}

// Versions 2 and 5 append to the text of version 1, so that a reader of version 1 can still
// parse them.
const (
	metadataV1 = "kgen/1 partitions=%d"
	metadataV2 = metadataV1 + " kgen/2 store=%s topic=%s origin=%d moves=%d"
	metadataV5 = metadataV1 + " kgen/5 topic=%s" // without a store
)

// sinceField may end the text of any version.
const sinceField = " since="

// parseMetadata returns whatever fields it can find. Another program may have written
// the text.
func parseMetadata(text string) metadata {
	var m metadata
	if _, err := fmt.Sscanf(text, metadataV2, &m.partitions, &m.store, &m.topicID, &m.origin, &m.moves); err != nil {
		m = metadata{origin: -1}
		_, _ = fmt.Sscanf(text, metadataV5, &m.partitions, &m.topicID) // version 1 has only the first
	}
	_, since, _ := strings.Cut(text, sinceField)
	m.since, _ = strconv.ParseInt(since, 10, 64) // 0 without one
	return m
}

func (m metadata) String() string {
	text := fmt.Sprintf(metadataV1, m.partitions)
	if m.store != "" {
		text = fmt.Sprintf(metadataV2, m.partitions, m.store, m.topicID, m.origin, m.moves)
	} else if m.topicID != "" {
		text = fmt.Sprintf(metadataV5, m.partitions, m.topicID)
	}
	if m.since != 0 {
		text += sinceField + strconv.FormatInt(m.since, 10)
	}
	return text
}

// shortID is enough of a topic's UUID to tell it from its predecessor.
func shortID(topicID [16]byte) string { return fmt.Sprintf("%x", topicID[:4]) }
