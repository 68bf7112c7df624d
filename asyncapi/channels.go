package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/jsondoc"
	"github.com/kgen/kgen/internal/spelling"
)

// A channel is one of the document's, with what its operations say about it.
type channel struct {
	*node
	id      string // its key under channels
	address *node  // nil if the document leaves it open

	topic      string
	unresolved []error // why it has no topic; a fault only if the service uses the channel

	receives, sends bool
	messages        []*message // all that it carries
	received, sent  []*message
	groups          []*node // the values of groupId
	replyAddress    *node   // if each request says where its reply goes
}

// A message is one of a channel's.
type message struct {
	*node
	layers layers
	name   string
}

// readChannels fills r.channels, in the order of the document.
func (r *reader) readChannels() {
	r.checkKeys(r.root, documentShape)
	for id, written := range r.object(r.root.get("channels")).members() {
		r.checkKeys(r.object(written), channelShape)
		if c := r.channel(written, id); c != nil && r.version == 2 {
			// Version 2 says what others may do: the application receives what they publish.
			r.readOperation2(c, c.get("publish"), true)
			r.readOperation2(c, c.get("subscribe"), false)
		}
	}
	if r.version == 2 {
		return
	}
	for _, written := range r.object(r.root.get("operations")).members() {
		if op := r.object(written); op != nil {
			r.readOperation3(op)
		}
	}
}

// channel returns the channel that is written, or referred to, under id.
func (r *reader) channel(written *node, id string) *channel {
	n := r.object(written)
	if n == nil {
		return nil
	}
	// In version 2 the key is the address, so two keys that share a value are two channels.
	if c := r.channelAt[n]; c != nil && r.version == 3 {
		return c
	}
	c := &channel{node: n, id: cmp.Or(id, n.name), address: r.follow(n.get("address"))}
	if r.version == 2 {
		c.address = written.newString(id)
	} else if c.address.is(jsondoc.Object) {
		r.fail(c.address.place, "the address must be a string: put quotes around one that starts with {")
	}
	r.channelAt[n], r.channels = c, append(r.channels, c)
	if len(r.channels) > maxChannels {
		r.fail(written.place, "the document has more than the limit of %d channels: keep those of one service", maxChannels)
	}
	return c
}

func (r *reader) readOperation2(c *channel, written *node, receives bool) {
	if written == nil {
		return
	}
	r.checkKeys(r.object(written), operationShape)
	op := r.withTraits(r.object(written))
	messages := r.find(op, "message")
	c.use(receives, r.find(op, "bindings", "kafka", "groupId"))
	if messages != nil {
		r.listed[c] = append(r.listed[c], listing{receives, []*node{messages}})
	}
}

func (r *reader) readOperation3(n *node) {
	r.checkKeys(n, operationShape)
	op := r.withTraits(n)
	action := r.find(op, "action").scalar()
	if action != "send" && action != "receive" {
		r.fail(n.place, "the operation's action is %s: use send or receive", spelling.Quote(action))
	}
	c := r.channel(r.find(op, "channel"), "")
	if c == nil {
		r.fail(n.place, "the operation has no channel: give it one, as in channel: {$ref: '#/channels/orders'}")
		return
	}
	receives := action == "receive"
	c.use(receives, r.find(op, "bindings", "kafka", "groupId"))
	r.listed[c] = append(r.listed[c], listing{receives, r.list(r.find(op, "messages"))})

	reply := r.object(r.find(op, "reply"))
	if reply == nil {
		return
	}
	back := r.channel(reply.get("channel"), "")
	if back == nil && reply.get("address") == nil {
		back = c
	} else if back == nil {
		back = r.channel(reply.newObject(), n.name)
	}
	if r.err != nil {
		return
	}
	back.use(!receives, nil)
	back.replyAddress = cmp.Or(back.replyAddress, r.find(layers{reply}, "address", "location"))
	r.listed[back] = append(r.listed[back], listing{!receives, r.list(reply.get("messages"))})
}

func (c *channel) use(receives bool, group *node) {
	c.receives, c.sends = c.receives || receives, c.sends || !receives
	if receives && group != nil {
		c.groups = append(c.groups, group)
	}
}

// A listing is the messages of one operation, as they are written. None means all of the channel's.
type listing struct {
	receives bool
	messages []*node
}

// readMessages is for a channel that the service uses. Another's may be remote.
func (r *reader) readMessages(c *channel) {
	for key, written := range r.object(c.get("messages")).members() {
		r.addMessages(c, written, key, 0)
	}
	for _, op := range r.listed[c] {
		var messages []*message
		for _, written := range op.messages {
			messages = append(messages, r.addMessages(c, written, "", 0)...)
		}
		if len(op.messages) == 0 {
			messages = c.messages
		}
		if op.receives {
			c.received = union(c.received, messages)
		} else {
			c.sent = union(c.sent, messages)
		}
	}
}

// addMessages returns a message, or those of a oneOf, and adds to c the ones that are new.
func (r *reader) addMessages(c *channel, written *node, key string, depth int) (messages []*message) {
	n := r.object(written)
	if n == nil || !r.spend(n.place, 0, depth) {
		return nil
	}
	if choices := n.get("oneOf"); choices != nil {
		for _, choice := range r.list(choices) {
			messages = union(messages, r.addMessages(c, choice, "", depth+1))
		}
		return messages
	}
	m := r.messageAt[n]
	if m == nil {
		r.checkKeys(n, messageShape)
		m = &message{node: n, layers: r.withTraits(n)}
		if key == "" && n.name != "message" {
			key = n.name
		}
		m.name = cmp.Or(r.find(m.layers, "name").scalar(), r.find(m.layers, "messageId").scalar(), key, n.fileName())
		r.messageAt[n] = m
	}
	if c.messages = union(c.messages, []*message{m}); len(c.messages) > maxMessages {
		r.fail(written.place, "the channel has more than the limit of %d messages: divide them among several topics", maxMessages)
	}
	return []*message{m}
}

// union returns a with the values of b that it lacks.
func union[T comparable](a, b []T) []T {
	for _, value := range b {
		if !slices.Contains(a, value) {
			a = append(slices.Clip(a), value)
		}
	}
	return a
}

// servers returns those that a channel is on.
func (r *reader) servers(c *channel) (servers []*node) {
	all := r.object(r.root.get("servers"))
	for _, written := range r.list(c.get("servers")) {
		if name := written.scalar(); name != "" { // as in version 2
			if all.get(name) == nil {
				r.fail(written.place, "the document has no server %s: add it under servers, or remove it here", spelling.Quote(name))
			}
			written = all.get(name)
		}
		servers = append(servers, r.object(written))
	}
	if len(servers) == 0 {
		for _, written := range all.members() {
			servers = append(servers, r.object(written))
		}
	}
	r.spend(c.place, len(servers), 0)
	return servers
}

// otherProtocol returns the protocol of a channel that is not on Kafka, and where the
// document says so. A channel that has no server and no bindings counts as Kafka's.
func (r *reader) otherProtocol(c *channel) (protocol string, at place) {
	servers, bindings := r.servers(c), r.object(c.get("bindings"))
	for _, server := range servers {
		written := server.get("protocol")
		if written.scalar() == "" || strings.HasPrefix(strings.ToLower(written.text), "kafka") {
			return "", at
		}
		protocol, at = written.text, written.place
	}
	if len(servers) == 0 && bindings.get("kafka") == nil {
		for name, binding := range bindings.members() {
			if !strings.HasPrefix(name, "x-") {
				return name, binding.place
			}
		}
	}
	return protocol, at
}
