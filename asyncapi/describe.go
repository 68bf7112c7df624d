package asyncapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
)

type describer struct {
	spec specs.Spec
	doc  Document
	err  error

	components     map[string]string // the key of each schema under components, by its content
	componentNames schemas.Names
}

// Describe returns the document of a service. A spec that has schemas must have them loaded.
func Describe(spec specs.Spec) (Document, error) {
	d := describer{spec: spec, components: map[string]string{}, componentNames: schemas.Names{}}
	d.doc.AsyncAPI = "3.0.0"
	d.doc.Info = infoObject{spec.Name, "1.0.0", fmt.Sprintf("A Kafka service with the profile %s. %s", spec.Profile, spec.Summary)}
	d.doc.Extension = serviceExtension{Version: extensionVersion, Role: string(spec.Role)}
	d.doc.Extension.Ordering = unless(spec.Common.Ordering, specs.OrderKey)
	if id := spec.Resolved[specs.KeyIDFrom]; id != specs.EnvelopeIDFrom || !spec.Common.HasEnvelope() {
		d.doc.Extension.IDFrom = unless(id, specs.DefaultIDFrom)
	}

	server := serverObject{Host: "localhost:9092", Protocol: "kafka", Description: "A deployment names its brokers in " + spec.Var("KAFKA_BROKERS") + "."}
	if spec.UsesRegistry() {
		server.Bindings.Kafka.SchemaRegistryURL = "http://localhost:8081"
		server.Description = strings.TrimSuffix(server.Description, ".") + ", and its schema registry in " + spec.Var("SCHEMA_REGISTRY_URL") + "."
	}
	d.doc.Servers.add("local", server)

	for i := range spec.Inputs {
		d.addTopic(side{spec.Inputs[i], spec.Consumes(), spec.Produces()})
	}
	for _, name := range spec.Outputs {
		d.addTopic(side{specs.Input{Topic: name, Format: spec.Format(name)}, false, true})
	}
	for i := range spec.Inputs {
		d.addDeadLetters(&spec.Inputs[i])
	}
	return d.doc, d.err
}

// unless returns value, or "" if it is the usual one.
func unless[T ~string](value, usual T) string {
	if value == usual {
		return ""
	}
	return string(value)
}

// A side is a topic, and what the service does with it. An output has only Topic and Format.
type side struct {
	specs.Input
	reads, writes bool
}

func (d *describer) addTopic(s side) {
	c := channelObject{Address: s.Topic, Extension: d.extensionOf(s)}
	if s.Ordering != "" {
		settings := d.spec.For(s.Input).Settings.Topic
		c.Bindings.Kafka.Partitions, c.Bindings.Kafka.Replicas = settings.Partitions, settings.ReplicationFactor
	}
	op, keys := operationObject{Channel: schemaObject{Ref: "#/channels/" + s.Topic}}, schemas.Names{}
	for _, t := range d.typesOf(s) {
		m := d.message(s, t)
		key := keys.Take(componentKey(m.Name))
		c.Messages.add(key, m)
		op.Messages = append(op.Messages, schemaObject{Ref: op.Channel.Ref + "/messages/" + key})
	}
	d.doc.Channels.add(s.Topic, c)
	if s.writes {
		op.Action = "send"
		d.doc.Operations.add("send."+s.Topic, op)
	}
	if s.reads {
		op.Action, op.Bindings.Kafka.GroupID = "receive", schemaObject{Type: "string", Const: d.spec.Group}
		d.doc.Operations.add("receive."+s.Topic, op)
	}
}

// typesOf returns one for each message of a topic. Without a schema, they have only an Event.
func (d *describer) typesOf(s side) (types []specs.Type) {
	if s.HasSchema() {
		return d.spec.Types(s.Topic).Values
	}
	for _, event := range s.Events {
		types = append(types, specs.Type{Event: event})
	}
	if len(types) == 0 {
		return []specs.Type{{}}
	}
	return types
}

// extensionOf returns the answers of a topic that Read could not tell from the rest of the document.
func (d *describer) extensionOf(s side) channelExtension {
	x := channelExtension{Codec: string(s.Codec), TypeFrom: s.TypeFrom, Ignore: questions.Items(s.Answers()[specs.KeyIgnore])}
	if !s.HasSchema() {
		x.Schema = noSchema
	}
	if !s.HasEnvelope() && slices.ContainsFunc([]string{s.IDName(), s.TypeName()}, func(name string) bool { return strings.HasPrefix(name, "ce_") }) {
		x.Envelope = string(specs.NoEnvelope)
	}
	usualID := specs.DefaultIDFrom
	if s.HasEnvelope() {
		usualID = specs.EnvelopeIDFrom
	}
	x.IDFrom = unless(s.IDFrom, cmp.Or(d.doc.Extension.IDFrom, usualID))
	x.Ordering = unless(s.Ordering, d.spec.Common.Ordering)
	if s.reads {
		x.IDScope = unless(s.IDScope, specs.DefaultScope(len(d.spec.Inputs)))
		// The other values follow from --semantics, which a document does not give.
		if s.OnFailure != specs.Skip && (s.OnFailure == specs.Block) != (s.Ordering == specs.OrderTotal) {
			x.OnFailure = string(s.OnFailure)
		}
	}
	return x
}

// addDeadLetters adds a channel without an operation, which no reader takes for an output.
func (d *describer) addDeadLetters(in *specs.Input) {
	if in.DeadLetterTopic == "" {
		return
	}
	letter := messageObject{Description: "The record that failed, with its key, value and headers, and these headers too."}
	for _, h := range [][2]string{
		{"original-topic", "The record's topic."},
		{"original-partition", "The record's partition, as a big-endian integer of 4 bytes."},
		{"original-offset", "The record's offset, as a big-endian integer of 8 bytes."},
		{"original-timestamp", "The record's time in milliseconds, as a big-endian integer of 8 bytes."},
		{"original-consumer-group", "The service's group."},
		{"exception-message", "Why the record failed."},
	} {
		letter.Headers.add("kafka_dlt-"+h[0], true, schemaObject{Type: "string", Description: h[1]})
	}
	c := channelObject{Address: in.DeadLetterTopic, Description: "The service's dead letters: the records of " + in.Topic + " that failed for good."}
	c.Messages.add("DeadLetter", letter)
	d.doc.Channels.add(in.DeadLetterTopic, c)
}

func (d *describer) message(s side, t specs.Type) messageObject {
	m := messageObject{Name: cmp.Or(t.Event, simpleName(t.Name), specs.GoName(s.Topic)), ContentType: contentTypes[s.Codec]}
	m.Extension.Event = t.Event
	var schemaFormat string
	switch {
	case t.Schema != nil:
		m.Payload.Ref, schemaFormat, m.Extension.Type = d.component(t)
	case s.Codec == specs.CodecBytes:
		m.Payload = schemaObject{Type: "string", Format: "binary"}
	case s.TypeKind() == specs.IDField:
		m.Payload = withField(strings.Split(s.TypeName(), "."), schemaObject{Const: t.Event})
	default:
		m.Payload.Description = "JSON whose fields are defined in the service's code."
	}
	if s.Codec.UsesRegistry() {
		d.addRegistryBindings(&m, s)
	}

	switch s.Envelope {
	case specs.CloudEvents:
		addAttributes(&m.Headers, "ce_", s.cloudEventType(t))
	case specs.CloudEventsStructured:
		m.ContentType, m.Payload = structuredType, structured(s, t, m.Payload, schemaFormat)
	}
	inValue := func(header string) bool {
		return s.Envelope == specs.CloudEventsStructured && strings.HasPrefix(header, "ce_")
	}
	if s.TypeKind() == specs.IDHeader && !inValue(s.TypeName()) {
		m.Headers.add(s.TypeName(), true, schemaObject{Type: "string", Const: t.Event})
	}
	id := schemaObject{Type: "string", Description: "The event's id, which is the same in each repeat."}
	if s.IDKind() == specs.IDHeader && !inValue(s.IDName()) {
		m.Headers.add(s.IDName(), s.writes || d.spec.HasStore() && !d.spec.Versioned(), id)
	}
	if s.writes {
		m.Headers.add("id", !s.reads, id)
	}
	return m
}

var contentTypes = map[specs.Codec]string{
	specs.CodecJSON:       "application/json",
	specs.CodecJSONSchema: "application/json",
	specs.CodecBytes:      "application/octet-stream",
	specs.CodecAvro:       "application/avro",
	specs.CodecProtobuf:   "application/protobuf",
}

func withField(path []string, field schemaObject) (object schemaObject) {
	if len(path) == 0 {
		return field
	}
	object.add(path[0], true, withField(path[1:], field))
	return object
}

func (d *describer) addRegistryBindings(m *messageObject, s side) {
	kafka := &m.Bindings.Kafka
	kafka.SchemaIDLocation, kafka.SchemaIDPayloadEncoding = "payload", "confluent"
	for _, strategy := range strategies {
		if strategy.answer == string(s.Subjects) {
			kafka.SchemaLookupStrategy = cmp.Or(kafka.SchemaLookupStrategy, strategy.class)
		}
	}
	if key := d.spec.Types(s.Topic).Key; key != nil {
		ref, format, pick := d.component(*key)
		kafka.Key, m.Extension.KeyType = schemaObject{SchemaFormat: format, Schema: &schemaObject{Ref: ref + "/schema"}}, pick
	}
}

// cloudEventType returns the one value of a message's attribute type, or "" if it is open.
func (s side) cloudEventType(t specs.Type) string {
	if s.reads && s.TypeFrom != specs.EnvelopeTypeFrom {
		return ""
	}
	return t.Event
}

func addAttributes(to *schemaObject, prefix, eventType string) {
	to.add(prefix+"specversion", true, schemaObject{Type: "string", Const: "1.0"})
	to.add(prefix+"id", true, schemaObject{Type: "string"})
	to.add(prefix+"source", true, schemaObject{Type: "string", Format: "uri-reference"})
	to.add(prefix+"type", true, schemaObject{Type: "string", Const: eventType})
}

// structured returns the schema of a CloudEvent in JSON. That is in draft 7, so the schema
// of any other data goes in an extension.
func structured(s side, t specs.Type, data schemaObject, schemaFormat string) schemaObject {
	var event schemaObject
	addAttributes(&event, "", s.cloudEventType(t))
	switch {
	case s.Codec == specs.CodecJSON && t.Schema == nil:
		event.add("data", false, data)
	case s.Codec == specs.CodecJSON && schemaFormat == draft07Format:
		event.add("data", false, schemaObject{Ref: data.Ref + "/schema"})
		// AsyncAPI's own format has stricter rules for keywords such as discriminator.
		return schemaObject{SchemaFormat: draft07Format, Schema: &event}
	case s.Codec == specs.CodecJSON:
		event.Extension.Data = &data
	default:
		event.add("data_base64", false, schemaObject{Type: "string", ContentEncoding: "base64"})
		if t.Schema != nil {
			event.Extension.Data = &data
		}
	}
	return event
}
