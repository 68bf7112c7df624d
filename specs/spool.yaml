# The lines of a guarantee that follow from the spool.
version: 1
promises:
  - when: {spool: disk}
    brief: true
    text: An event that Kafka has not acknowledged within ${spool.after}, at start-up too, is written to disk and synced before the caller hears "spooled".
  - when: {spool: redis}
    brief: true
    text: An event that Kafka has not acknowledged within ${spool.after}, at start-up too, is stored in Redis before the caller hears "spooled".
  - when: {has-spool: true}
    text: Spooled events are sent in order, unchanged, when Kafka is back. Later sends to their partition follow them through the spool, so none overtakes.
  - when: {has-spool: true, ordering: [key, none, partition]}
    text: While one partition is down, only its events stay in the spool. The others' are sent, and new sends to them are acknowledged.
  - when: {spool: redis}
    text: All instances share one spool for the topic, and any of them sends it.
  - when: {has-spool: true}
    text: The spool drops nothing. When it holds ${spool.max_bytes}, a send waits up to ${producer.delivery_timeout} for room, and then fails. If only its partition is down, it fails at once.

limits:
  - when: {has-spool: true, id-from: [header, field, key, func]}
    brief: true
    text: A spooled event may be sent more than once, with the same id, and a repeat may come after later events.
  - when: {has-spool: true, id-from: offset}
    brief: true
    text: A spooled event may be sent twice, at two offsets and so with two ids.
  - when: {spool: disk}
    brief: true
    text: The spool is only as durable as the disk of `SPOOL_DIR`, which must outlive the process. After a stop or a crash, its events wait until a process runs on that folder again.
  - when: {spool: disk}
    text: "`SPOOL_DIR` is required, and serves one process at a time, so each instance needs its own."
  - when: {spool: redis}
    brief: true
    text: The spool is only as durable as the Redis at `REDIS_URL`, which must be reachable when the service starts, and is refused unless its `maxmemory-policy` is `noeviction`.
  - when: {has-spool: true, ordering: [key, none, partition]}
    text: A spooled event that the brokers will never take is set aside, and later ones go on without it. `spool list` shows those that wait and those set aside.
  - when: {has-spool: true, ordering: [key, none, partition], versioned: true}
    text: An event that is set aside leaves a gap in its key's versions.
  - when: {has-spool: true, ordering: total}
    text: A spooled event that the brokers will never take holds up the whole spool, so that the order has no holes but for what a damaged spool has lost. `spool list` shows what waits.
  - when: {has-spool: true, has-outbox: true}
    text: "The outbox does not use the spool: its events wait in the database."
