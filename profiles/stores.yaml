# The lines of a guarantee that follow from the store, the source of ids and
# the outbox. They come after the profile's own, and before sending.yaml's.
version: 1
promises:
  # Ids
  - when: {keeps-ids: true, id-from: header}
    text: An event's id is its `${id-name}` header, so a resend with the same id is a repeat too.
  - when: {keeps-ids: true, id-from: field}
    text: An event's id is the field `${id-name}` of its JSON value, so a resend with the same id is a repeat too.
  - when: {keeps-ids: true, id-from: key}
    text: An event's id is its key, so a resend with the same key is a repeat too.
  - when: {keeps-ids: true, id-from: offset}
    text: An event's id is the topic's UUID with the record's partition and offset, so senders need supply none.
  - when: {keeps-ids: true}
    text: Ids are compared exactly, by their SHA-256, and each group has its own.
  - when: {keeps-ids: true, dedupe: [postgres, mysql, sqlite]}
    text: An id is never removed before the group's committed position covers its record, however long the service is down.
  - when: {produces: true, id-from: header}
    text: The service writes the id of each event that it sends to the `${id-name}` header.
  - when: {produces: true, id-from: field}
    text: The service takes the id of each event that it sends from the field `${id-name}`, and fills the field in if it is absent.

  # Stores
  - when: {dedupe: [postgres, mysql, sqlite, redis]}
    text: While the store is down, the service waits.

  # Outbox
  - when: {has-outbox: true, produces: true}
    brief: true
    text: An event passed to `Enqueue` is published if and only if its database transaction commits.
  - when: {has-outbox: true, produces: true, ordering: [key, partition]}
    text: The outbox first publishes a key's events in the order of their commits, because `Enqueue` locks the key until its transaction ends.
  - when: {has-outbox: true, produces: true, ordering: total}
    text: The outbox first publishes all events in the order of their commits, because `Enqueue` holds one lock until its transaction ends.
  - when: {has-outbox: true, role: processor}
    brief: true
    text: Each input's outputs are enqueued once, in an outbox, by the transaction that holds its effect. A relay then sends them to `${output-topic}`.
  - when: {has-outbox: true, role: processor, ordering: [key, partition]}
    text: Outputs with the same key are first published in the order of their commits.
  - when: {has-outbox: true, role: processor, ordering: total}
    text: Outputs are first published in the order of their commits.
  - when: {outbox: [postgres, mysql]}
    text: One instance at a time relays the outbox to Kafka. If it crashes, another takes over within about 10s.
  - when: {has-outbox: true}
    text: While Kafka or the database is down the relay waits, and committed events stay in the outbox.

limits:
  # Effects
  - when: {atomic: true}
    brief: true
    text: Anything else that the handler does, such as an email or an HTTP call, may happen more than once.
  - when: {atomic: true, dedupe: [postgres, mysql, sqlite]}
    text: Records may share a database transaction. After a rollback they run again singly, so the handler can run again even without a crash.
  - when: {atomic: true, dedupe: postgres}
    text: The handler must not end its transaction, as a `COMMIT` statement would.
  - when: {atomic: true, dedupe: mysql}
    text: The handler must not end its transaction. DDL does, and so does a procedure that commits.
  - when: {leased: true, dedupe: sqlite}
    text: Leases are renewed through SQLite's one connection, so a handler that holds it for longer than ${dedupe.lease} loses its lease and runs again.
  - when: {versioned: true}
    text: A record that `Decode` ignores does not advance its key. If it has a version, that is a gap for ever, so ignore it in the handler instead.
  - when: {atomic: true, dedupe: redis}
    text: Only the queued commands happen once. What the handler reads beforehand is not locked, and may have changed by the time they run.
  - when: {atomic: true, dedupe: redis}
    brief: true
    text: Redis has no rollback. A command that fails after another has run marks the event partial, and blocks its key until an operator clears the mark.

  # Ids
  - when: {keeps-ids: true, id-from: header}
    text: A record without the `${id-name}` header fails. The same event under two ids takes effect twice.
  - when: {keeps-ids: true, id-from: field}
    text: A record without the field `${id-name}` fails, and so does a tombstone, which has no value. The same event under two ids takes effect twice.
  - when: {keeps-ids: true, id-from: key}
    brief: true
    text: "Each key has one effect: its later records are skipped as repeats, whatever they hold. A record without a key fails."
  - when: {keeps-ids: true, id-from: offset}
    brief: true
    text: Only Kafka's redelivery of a record is caught. An event that a producer or an outbox sends twice has two offsets, and takes effect twice.
  - when: {keeps-ids: true}
    brief: true
    text: Ids expire in the background after ${dedupe.retention}, so a repeat that is read later than that takes effect again, even one that was sent in time.
  - when: {keeps-ids: true, dedupe: redis}
    text: Redis removes ids by age alone. A service that was down for longer than ${dedupe.retention} can repeat the work that it had done since its last commit.
  - when: {role: processor, id-from: key, keeps-ids: false}
    text: An output's id derives from its input's, here the key. The outputs of different records with one key can share an id, which a reader that dedupes takes for a repeat.

  # Stores
  - when: {atomic: true, dedupe: [postgres, mysql, sqlite]}
    text: The guarantee is only as durable as the database. Restoring a backup undoes effects that Kafka counts as done.
  - when: {leased: true, dedupe: [postgres, mysql, sqlite]}
    text: The guarantee is only as durable as the database. Restoring a backup forgets the later done marks.
  - when: {dedupe: redis}
    brief: true
    text: The guarantee is only as durable as Redis. It needs `appendonly yes` and `appendfsync always`, and even so a failover to a replica can forget the latest writes.
  - when: {dedupe: redis}
    text: Redis Cluster is refused. The service warns at start if persistence is off or eviction is on.
  - when: {atomic: true, dedupe: mysql}
    text: The handler's transaction runs at `READ COMMITTED`, and must write only to InnoDB tables, as others do not roll back.
  - when: {sql: mysql}
    text: The service's own tables must stay InnoDB. Its MySQL support is tested on MariaDB.
  - when: {atomic: true, dedupe: sqlite}
    brief: true
    text: SQLite means one instance and one writer, so a slow handler holds up the others.
  - when: {atomic: false, sql: sqlite}
    brief: true
    text: SQLite means one instance, and nothing takes over while it is down.
  - when: {atomic: true, dedupe: redis, outbox: sqlite}
    brief: true
    text: SQLite means one instance, and nothing takes over while it is down.

  # Outbox
  - when: {has-outbox: true}
    brief: true
    text: The outbox's relay may send an event twice, with the same id.
  - when: {has-outbox: true, ordering: [key, partition]}
    text: A row that the brokers refuse holds back its key, and in the end the whole outbox, until the cause is mended.
  - when: {has-outbox: true, ordering: [none, total]}
    text: A row that the brokers refuse stays in the outbox, and can hold back all the others until the cause is mended.
  - when: {has-outbox: true, produces: true}
    text: "`Send`, `SendAsync` and the `produce` command bypass the outbox, and are not ordered with it."
  - when: {has-outbox: true, dedupe: redis}
    text: The outbox's transactions do not include Redis, so a handler that enqueues an event may enqueue it again.

advice:
  - when: {atomic: true, versioned: false}
    text: Marking an id before the work, as with Redis's `SET NX` alone, loses the event in a crash. Here the id and the effect are stored in one step.
  - when: {leased: true}
    text: Marking an id before the work, as with Redis's `SET NX` alone, loses the event in a crash. Here the claim is a lease that runs out, and only finished work is marked done.
  - when: {has-outbox: true}
    text: Sending just after a database commit loses the event in a crash, and sending just before it can announce what never happened. Here the event is a row of the transaction.
