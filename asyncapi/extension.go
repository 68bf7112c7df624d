package asyncapi

import (
	"slices"
	"strconv"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// extensionKey holds what AsyncAPI has no word for, at the root and in a channel, a
// message or a schema.
const extensionKey = "x-kgen"

// extensionVersion is that of everything under extensionKey. The root states it.
const extensionVersion = 1

// noSchema says that the payloads only outline the values, whose types the team writes by hand.
const noSchema = "none"

// The answers that an extension may have, at the root and in a channel.
var (
	serviceKeys = []string{specs.KeyRole, specs.KeyOrdering, specs.KeyIDFrom}
	channelKeys = []string{
		specs.KeyCodec, specs.KeySchema, specs.KeyEnvelope, specs.KeyTypeFrom, specs.KeyIgnore,
		specs.KeyIDFrom, specs.KeyOrdering, specs.KeyOnFailure, specs.KeyIDScope,
	}
)

// readExtension returns the answers of the root, or of a topic's channel, under their plain keys.
func (r *reader) readExtension(owner *node, topic string) questions.Answers {
	extension, keys := r.object(owner.get(extensionKey)), channelKeys
	if topic == "" {
		keys = serviceKeys
		if version := extension.get("version"); version != nil && version.scalar() != strconv.Itoa(extensionVersion) {
			r.fail(version.place, "%s has version %s, and this kgen reads %d: upgrade kgen", extensionKey, spelling.Quote(version.scalar()), extensionVersion)
		}
	}
	answers := questions.Answers{}
	for key, value := range extension.members() {
		written := []string{value.scalar()}
		for _, item := range value.items {
			written = append(written, item.scalar())
		}
		switch {
		case key == "version" && topic == "":
		case !slices.Contains(keys, key):
			r.fail(value.place, "%s: %w", extensionKey, spelling.Unknown("key", key, keys))
		case key == specs.KeySchema && value.scalar() != noSchema:
			r.fail(value.place, "%s: schema can only be %s: put the schema in the message's payload", extensionKey, noSchema)
		default:
			answers[key] = r.canonical(value.place, topic, key, questions.List(slices.DeleteFunc(written, func(s string) bool { return s == "" })...))
		}
	}
	return answers
}

// canonical checks an answer that the document gives at a place. Topic is "" for the service's.
func (r *reader) canonical(at place, topic, key, value string) string {
	checked, flat := questions.Answers{}, key
	if topic != "" {
		flat = questions.InputKey(topic, key)
	}
	if err := specs.Form().Set(checked, flat, value); err != nil {
		r.fail(at, "%s: %w", key, err)
	}
	return checked[flat]
}
