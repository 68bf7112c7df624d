# The lines of a guarantee that follow from the source of ids.
version: 1
promises:
  - when: {keeps-ids: true, id-from: header}
    text: An event's id is its `${id-name}` header, so a resend with the same id is a repeat too.
  - when: {keeps-ids: true, id-from: field}
    text: An event's id is the field `${id-name}` of its JSON value, so a resend with the same id is a repeat too.
  - when: {keeps-ids: true, id-from: key}
    text: An event's id is its key, so a resend with the same key is a repeat too.
  - when: {keeps-ids: true, id-from: offset}
    text: An event's id is the topic's UUID with the record's partition and offset, so producers need not supply one.
  - when: {keeps-ids: true, id-from: func}
    text: An event's id is what your id function returns for the decoded event, so a resend for which it returns the same is a repeat too.
  - when: {keeps-ids: true}
    text: Ids are compared exactly, by their SHA-256, and each consumer group has its own set.
  - when: {keeps-ids: true, cloudevent-ids: true}
    text: A CloudEvent is identified by its source and its id together.
  - when: {keeps-ids: true, skips-mismatches: false}
    text: A record whose id is already stored is a repeat only if its topic, key, type and value are the same, or if a kgen processor made it from the same input. Otherwise it fails, with an error that says so.
  - when: {versioned: true, skips-mismatches: false}
    text: A different event fails, with an error that says so, if its key and version are those of one that is parked or was applied within ${dedupe.retention}.
  - when: {keeps-ids: true}
    text: An id is never removed before the group's committed offset has passed its record, however long the service is down.

limits:
  - when: {keeps-ids: true, id-from: header}
    text: A record without the `${id-name}` header fails, and so does one whose id is `null` or the all-zero UUID. The same event under two ids takes effect twice.
  - when: {keeps-ids: true, id-from: field}
    text: A record without the field `${id-name}` fails, and so does a tombstone, or one whose id is `null` or the all-zero UUID. The same event under two ids takes effect twice.
  - when: {keeps-ids: true, id-from: func}
    brief: true
    text: Your id function must return the same id for an event every time, in every release, or the event takes effect twice. A record for which it returns no id fails.
  - when: {keeps-ids: true, id-from: key, skips-mismatches: true}
    brief: true
    text: "Each key takes effect once: its later records are skipped as repeats, whatever they hold. A record without a key fails."
  - when: {keeps-ids: true, id-from: key, skips-mismatches: false}
    brief: true
    text: "Each key takes effect once: its later records fail, unless they are the same as the first. A record without a key fails."
  - when: {keeps-ids: true, id-from: [header, field, func], skips-mismatches: true}
    brief: true
    text: With `dedupe.mismatch=skip`, a different event that reuses an id is dropped as a repeat.
  - when: {versioned: true, skips-mismatches: true}
    text: With `dedupe.mismatch=skip`, of two different events with one key and version only the first takes effect.
  - when: {versioned: true, skips-mismatches: false}
    text: Once ${dedupe.retention} has passed, any event with an applied version is skipped as a repeat.
  - when: {keeps-ids: true, id-from: offset}
    brief: true
    text: Only Kafka's redelivery of a record is caught. An event that a producer or an outbox sends twice has two offsets, and takes effect twice.
  - when: {keeps-ids: true}
    brief: true
    text: Ids expire in the background after ${dedupe.retention}, so a repeat that is read later than that takes effect again, even one that was sent in time.
