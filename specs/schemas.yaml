# The lines of a guarantee that follow from the schemas and envelopes of what is read.
version: 1
promises:
  - when: {consumes: true, registered: true}
    text: Each record is read with the schema that wrote it, and resolved against the service's own. A record in another format, or one that cannot be resolved, fails for good, with an error that says why.
  - when: {consumes: true, registered: true}
    brief: true
    text: A schema registry that is down, or refuses the credentials, is an outage. No record fails for that.
  - when: {consumes: true, codec: json, has-schema: true}
    text: A value that does not fit the schema's Go type, as when a required field is missing, fails for good.
  - when: {consumes: true, has-envelope: true}
    text: CloudEvents are read in binary and in structured mode. The handler gets the data as the value, and each attribute as a `ce_` header. A record that is not a CloudEvent fails for good.

limits:
  - when: {consumes: true, registered: true}
    text: While the registry is unavailable, a record waits if this instance has not yet fetched its schema, and so do those that must follow it.
  - when: {consumes: true, codec: json, has-schema: true}
    text: With codec `json`, a record does not name its schema, and no registry checks that a new version of it is compatible.
