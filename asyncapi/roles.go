package asyncapi

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kgen/kgen/internal/spelling"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/specs"
)

// A layout is the service's role, with the channels behind --topic and --output-topic.
type layout struct {
	role            specs.Role
	topics, outputs []*channel
}

// layOut decides which channels the service uses, and how. Role is "" if it is open.
func (r *reader) layOut(role specs.Role) layout {
	var in, out []*channel
	r.keepKafkaChannels()
	for _, c := range r.channels {
		if c.receives {
			in = append(in, c)
		}
		if c.sends {
			out = append(out, c)
		}
	}
	topics, outputs := questions.Items(r.Given[specs.KeyTopic]), questions.Items(r.Given[specs.KeyOutputTopic])
	if len(in)+len(out) == 0 && !slices.ContainsFunc(r.channels, func(c *channel) bool { return slices.Contains(topics, c.topic) }) {
		where := "operations, with the action send or receive"
		if r.version == 2 {
			where = "publish or subscribe to its channels"
		}
		r.fail(r.root.place, "the document has no operations, so it does not say what the service reads or writes: add %s, or name its channels' topics with --topic and --output-topic", where)
	}
	if role == "" && len(in) == 0 && len(out) > 0 && len(outputs) == 0 {
		role = specs.RoleProducer
	}
	switch {
	case role == specs.RoleBoth:
		in, out = union(in, out), nil
	case role == specs.RoleProducer && len(out) > 0, role == specs.RoleConsumer && len(in) == 0:
		in, out = out, nil
	}
	in, out = r.choose(in, specs.KeyTopic, topics, outputs), r.choose(out, specs.KeyOutputTopic, outputs, topics)
	r.requireTopics(slices.Concat(in, out))

	onlySent := slices.DeleteFunc(slices.Clone(out), func(c *channel) bool { return withTopic(in, c.topic) != nil })
	switch {
	case role != "":
	case len(in)+len(topics) == 0 && len(outputs) > 0:
		r.failWith(fmt.Errorf("the service would read no topic, and so has no use for --output-topic: name an input with --topic, or give --role producer --topic %s", questions.List(outputs...)))
	case len(out)+len(outputs) == 0:
		role = specs.RoleConsumer
	case len(onlySent) == len(out):
		role = specs.RoleProcessor
	case len(onlySent) == 0:
		role, in = specs.RoleBoth, union(in, out)
	default:
		c := out[slices.IndexFunc(out, func(c *channel) bool { return withTopic(in, c.topic) != nil })]
		r.fail(c.place, "the document both sends and receives on %s, and only sends on %s, which no role does: give --role processor to only read %[1]s, or --role both to read and write every topic",
			c.topic, onlySent[0].topic)
	}
	return layout{role, in, onlySent}
}

// keepKafkaChannels leaves out the channels of other protocols.
func (r *reader) keepKafkaChannels() {
	var refusal error
	r.channels = slices.DeleteFunc(r.channels, func(c *channel) bool {
		protocol, at := r.otherProtocol(c)
		if protocol != "" && (c.receives || c.sends) {
			r.note("the channel %s is left out, since its protocol is %s", spelling.Quote(c.id), spelling.Quote(protocol))
			refusal = at.errorf("the protocol is %s, and kgen generates only Kafka services: if these channels are Kafka topics too, give them a server with the protocol kafka", spelling.Quote(protocol))
		}
		return protocol != ""
	})
	if !slices.ContainsFunc(r.channels, func(c *channel) bool { return c.receives || c.sends }) {
		r.failWith(refusal)
	}
}

// choose returns the channels that a flag names, or without the flag those of side that
// the opposite flag leaves. One topic in place of one channel renames it.
func (r *reader) choose(side []*channel, key string, named, opposite []string) (chosen []*channel) {
	left := slices.DeleteFunc(slices.Clone(side), func(c *channel) bool { return slices.Contains(opposite, c.topic) })
	if len(named) == 0 {
		return left
	}
	var unknown []string
	for _, topic := range named {
		if chosen = append(chosen, withTopic(r.channels, topic)...); withTopic(r.channels, topic) == nil {
			unknown = append(unknown, topic)
		}
	}
	left = slices.DeleteFunc(left, func(c *channel) bool { return slices.Contains(chosen, c) })
	switch {
	case len(unknown) == 0 || len(left) == 0:
	case len(named) == 1 && len(left) == 1:
		left[0].topic, left[0].unresolved = named[0], nil
		return left
	default:
		r.failWith(fmt.Errorf("%s: no channel of %s has that topic, and kgen cannot tell which one it replaces: rename a channel with %s, or list the document's topics too",
			questions.FlagWith(key, unknown[0]), r.root.file.path, paramFlag(left[0].id, unknown[0])))
	}
	return chosen
}

// requireTopics names what the channels lack, all at once.
func (r *reader) requireTopics(channels []*channel) {
	var faults []error
	var causes []string
	for _, c := range channels {
		for _, fault := range c.unresolved {
			if len(faults) < 10 && !slices.Contains(causes, errors.Unwrap(fault).Error()) {
				faults, causes = append(faults, fault), append(causes, errors.Unwrap(fault).Error())
			}
		}
	}
	r.failWith(errors.Join(faults...))
}

func withTopic(channels []*channel, topic string) (found []*channel) {
	for _, c := range channels {
		if c.topic == topic {
			found = append(found, c)
		}
	}
	return found
}

func topicsOf(channels []*channel) (topics []string) {
	for _, c := range channels {
		topics = union(topics, []string{c.topic})
	}
	return topics
}
