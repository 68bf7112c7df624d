package probe

import (
	"encoding/base64"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// listField begins the word of a commit's metadata that lists the records which
// finished above its offset.
const listField = " finished="

// splitList returns the list in a commit's metadata, and the text around it.
func splitList(metadata *string) (before, list, after string) {
	if metadata == nil {
		return "", "", ""
	}
	before, rest, _ := strings.Cut(*metadata, listField)
	list, _, _ = strings.Cut(rest, " ")
	return before + listField, list, rest[len(list):]
}

// listing returns the places for which a commit has a list.
func (w *witness) listing(req *kmsg.OffsetCommitRequest) (places []int32) {
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			if _, list, _ := splitList(p.Metadata); list != "" {
				places = append(places, w.topics.place(t.Topic, t.TopicID, p.Partition))
			}
		}
	}
	return places
}

// damageLists alters each list in a commit, and reports whether there was one. The
// request keeps its length.
func damageLists(req *kmsg.OffsetCommitRequest) (damaged bool) {
	for _, t := range req.Topics {
		for i, p := range t.Partitions {
			before, text, after := splitList(p.Metadata)
			if list, err := base64.RawURLEncoding.DecodeString(text); err == nil && overstate(list) {
				t.Partitions[i].Metadata = kmsg.StringPtr(before + base64.RawURLEncoding.EncodeToString(list) + after)
				damaged = true
			}
		}
	}
	return damaged
}

// overstate leaves a list well formed but for its checksum, and has it say that the 15
// records from the commit's offset on have finished. docs/formats.md has the layout.
func overstate(list []byte) bool {
	const header, noGapThenFifteen = 8, 0b1_0001111
	if len(list) <= header {
		return false
	}
	clear(list[header:])
	list[header] = noGapThenFifteen
	return true
}
