package deadletter

import (
	"cmp"
	"strings"
)

// Pattern gives the name of a dead-letter topic, in which {topic} and {group} stand for those of
// the input. The zero value is DefaultPattern.
type Pattern string

// DefaultPattern includes the group because a record that fails one reader of a topic may be
// fine for the others.
const DefaultPattern Pattern = "{topic}.{group}.dlt"

// Topic names an input's dead-letter topic.
func (p Pattern) Topic(topic, group string) string {
	return strings.NewReplacer("{topic}", topic, "{group}", group).Replace(string(cmp.Or(p, DefaultPattern)))
}

// isShared reports whether other groups may write their letters to the same topic.
func (p Pattern) isShared() bool { return p != "" && !strings.Contains(string(p), "{group}") }

// ReceiptsTopic names the topic that says which of a group's letters have been replayed or
// discarded out of turn.
func ReceiptsTopic(topic, group string) string { return topic + "." + group + ".ack" }

// ReplayGroup names the group whose offsets record how far replays have got.
func ReplayGroup(group string) string { return group + ".replay" }
