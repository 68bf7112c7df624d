# The lines of a guarantee that follow from the schemas and envelopes of what is written.
version: 1
promises:
  - when: {can-send: true, registered: true}
    text: An event's `Data` is encoded in Confluent's wire format before it is sent or stored. One that does not fit its schema fails, and is never changed to fit.
  - when: {can-send: true, envelope: cloudevents}
    text: Events are written as CloudEvents in binary mode, with their id in the `ce_id` header.
  - when: {can-send: true, envelope: cloudevents-structured}
    text: Events are written as CloudEvents in structured mode, with their id in the attribute `id`. A tombstone is written in binary mode.

limits:
  - when: {can-send: true, registered: true}
    brief: true
    text: The service never registers a schema. It does not start until `schemas apply` has registered those that it writes, and at its start it waits for the registry.
  - when: {can-send: true, has-key-schema: true}
    brief: true
    text: An encoded key holds the id of its schema. A new version of the key's schema therefore gives each key other bytes, and so perhaps another partition, where its new events can overtake its old ones.
