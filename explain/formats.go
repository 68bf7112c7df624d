package explain

import (
	"slices"

	"github.com/kgen/kgen/specs"
)

// A formatChange is a topic that the service keeps, with its format before and after.
type formatChange struct {
	topic         string
	old, now      specs.Format
	read, written bool
}

func formatChanges(was, now specs.Spec) (changes []formatChange) {
	for _, topic := range now.Topics() {
		if _, isInput := now.Input(topic); slices.Contains(was.Topics(), topic) {
			changes = append(changes, formatChange{topic, was.Format(topic), now.Format(topic), isInput && now.Consumes(), !isInput || now.Produces()})
		}
	}
	return changes
}

// cost says who can no longer read what, once a topic's records take another form.
func (c formatChange) cost() (text string) {
	if c.read {
		text += " Unread records and dead letters in the old form will fail: drain them first, and change the topic's producers at the same time."
	}
	if c.written {
		text += " Its readers must know the new form before you deploy, and what waits in an outbox or a spool is still sent in the old one."
	}
	return text + " A new topic for the new form is often easier."
}

// alternative is for a team that may have wanted only the types of its JSON Schema.
func (c formatChange) alternative() string {
	if c.old.Codec == specs.CodecJSON && c.now.Codec == specs.CodecJSONSchema {
		return " To keep plain JSON, and take only the schema's Go types, give the codec json too."
	}
	return ""
}

// changedFormats says which topics' records take another form, or other subjects.
func (n *notes) changedFormats(was, now specs.Spec) {
	for _, c := range formatChanges(was, now) {
		wasRegistered, registered := c.old.Codec.UsesRegistry(), c.now.Codec.UsesRegistry()
		if c.old.Codec != c.now.Codec && (wasRegistered || registered) {
			n.add("The codec of %s changes from %s to %s.%s%s", c.topic, c.old.Codec, c.now.Codec, c.cost(), c.alternative())
		}
		if c.old.HasEnvelope() != c.now.HasEnvelope() {
			n.add("The envelope of %s changes from %s to %s.%s", c.topic, c.old.Envelope, c.now.Envelope, c.cost())
		}
		if old, key := c.old.KeySchema.Language(), c.now.KeySchema.Language(); old != key {
			n.add("The encoding of the keys of %s changes from %s to %s. Each key gets other bytes, so its new events can go to another partition and overtake its old ones, and a store takes it for a new key: let readers catch up first.",
				c.topic, keyEncoding(old), keyEncoding(key))
		}
		if wasRegistered && registered && c.written && c.old.Subjects != c.now.Subjects {
			n.add("The subject strategy of %s changes from %s to %s. The new subjects have no history, so the registry does not compare their first schemas with those of the records in the topic. A compatibility setting on the old subject does not carry over.",
				c.topic, c.old.Subjects, c.now.Subjects)
		}
	}
}

func keyEncoding(language specs.Codec) string {
	if language == "" {
		return "plain bytes"
	}
	return language.Title()
}

// adviseOnFormats says what a deployment needs for its new formats.
func (n *notes) adviseOnFormats(was, now specs.Spec) {
	if now.UsesRegistry() && !was.UsesRegistry() {
		n.add("The service now needs a schema registry: set %s, and run schemas apply before you deploy.", now.Var("SCHEMA_REGISTRY_URL"))
	}
	for _, c := range formatChanges(was, now) {
		if c.written && c.old.HasEnvelope() && c.now.HasEnvelope() && c.old.Envelope != c.now.Envelope {
			n.add("The CloudEvents of %s are now written in the other mode. A kgen service reads both; check the topic's other readers.", c.topic)
		}
	}
}
