# Every setting, with its default and bounds. `when` says which services it
# applies to, and `only` says the same in words.
version: 1
settings:
  - key: producer.acks
    value: all
    when: {sends: true}
    only: a service that sends events, or a processor without Kafka transactions
    reason: With fewer than all acknowledgements, a leader's death loses records that were reported as sent.
  - key: producer.idempotent
    value: true
    when: {writes: true}
    only: a service that sends events, outputs or dead letters, and not to a processor with Kafka transactions, which are always idempotent
    reason: Idempotence keeps the client's own retries from storing a record twice; turn it off only for brokers that forbid it.
  - key: producer.max_record_bytes
    value: 1000000
    min: 1KiB
    max: 64MiB
    reason: Sizes the topics as well; the default fits a broker's usual limit of about 1 MiB.
  - key: producer.buffer_records
    value: 50000
    min: 1
    max: 10000000
    when: {sends: true}
    only: a service that sends events, or a processor without Kafka transactions
    reason: Bounds the unacknowledged sends; when the buffer is full, a send waits and nothing is dropped.
  - key: producer.buffer_bytes
    value: 32MiB
    min: 1KiB
    max: 1GiB
    at_least: producer.max_record_bytes
    when: {sends: true}
    only: a service that sends events, or a processor without Kafka transactions
    reason: Bounds the memory that sends take while the brokers are slow or away.
  - key: producer.delivery_timeout
    value: 30s
    min: 1s
    max: 1h
    when: {sends: true}
    only: a service that sends events, or a processor without Kafka transactions
    reason: Long enough to ride out a leader election, and short enough that callers learn of an outage.

  - key: spool.max_bytes
    value: 1GiB
    min: 2KiB
    max: 1024GiB
    when: {has-spool: true}
    only: a service with a spool (--spool disk or redis)
    reason: Bounds the disk that an outage can fill, and so how long an outage the spool rides out.
  - key: spool.after
    value: 5s
    min: 1s
    max: 30m
    at_most_half: producer.delivery_timeout
    when: {has-spool: true}
    only: a service with a spool (--spool disk or redis)
    reason: How long a send waits for Kafka before it is spooled; less takes a slow broker for an outage, and sends more events twice.

  - key: consumer.workers
    value: 64
    min: 1
    max: 10000
    when: {consumes: true}
    only: a service that reads a topic
    reason: Handlers mostly wait for I/O, so many run at once, as far as the ordering allows.
  - key: consumer.max_attempts
    value: unlimited
    min: 0
    max: 1000000
    when: {consumes: true}
    only: a service that reads a topic
    reason: With a limit, a long outage of something that the handler needs fails good records.
  - key: consumer.handler_timeout
    value: 30s
    min: 10ms
    max: 1h
    when: {consumes: true}
    only: a service that reads a topic
    reason: The deadline of each attempt's context, so that a hung call ends as an error.
  - key: consumer.retry_backoff
    value: 100ms
    min: 1ms
    max: 1h
    when: {dead-letters: true}
    only: a service that retries records, as a producer and at-most-once do not
    reason: The first wait after an error is short, because most faults are brief.
  - key: consumer.retry_backoff_max
    value: 10s
    min: 1ms
    max: 1h
    at_least: consumer.retry_backoff
    when: {dead-letters: true}
    only: a service that retries records, as a producer and at-most-once do not
    reason: The longest wait between attempts, and so how late the service notices that an outage is over.
  - key: consumer.window_records
    value: 20000
    min: 1
    max: 10000000
    when: {consumes: true}
    only: a service that reads a topic
    reason: Bounds the records held in memory, and leaves other keys room to run past a slow one.
  - key: consumer.window_bytes
    value: 32MiB
    min: 1KiB
    max: 1GiB
    when: {consumes: true}
    only: a service that reads a topic
    reason: Bounds the memory that fetched records take once unpacked, whatever the backlog, and so the size of a batch.
  - key: consumer.commit_interval
    value: 1s
    min: 1ms
    max: 5m
    when: {consumes: true}
    only: a service that reads a topic
    reason: A crash repeats about this much finished work; more frequent commits load the brokers.
  - key: consumer.session_timeout
    value: 20s
    min: 6s
    max: 30m
    when: {balancer: [cooperative-sticky, sticky, range, round-robin]}
    only: a consumer whose balancer is neither server nor manual
    reason: How long a dead instance's partitions wait for a new owner; less mistakes pauses for deaths.

  - key: dedupe.retention
    value: 336h
    min: 1s
    max: 87600h
    when: {has-store: true}
    only: a service with a store (profiles deduplicated, exactly-once-store and versioned)
    reason: How long an event's id and digest are remembered; the default is twice the week for which Kafka usually keeps a record.
  - key: dedupe.mismatch
    value: fail
    when: {has-store: true}
    only: a service with a store (profiles deduplicated, exactly-once-store and versioned)
    reason: Another event under a used id fails, so that it is not dropped as a repeat; skip is for producers whose resends differ.
  - key: dedupe.lease
    value: 15s
    min: 1s
    max: 1h
    when: {leased: true}
    only: a service that claims an id before it works (profile deduplicated)
    reason: How long a dead instance's claim holds up its event; less mistakes pauses for deaths, and repeats work.

  - key: transaction.timeout
    value: 15s
    min: 1s
    max: 15m
    when: {uses-transactions: true}
    only: a service that uses Kafka transactions (profile exactly-once-kafka)
    reason: How long a dead instance's open transaction can hold up the readers of what it writes.

  - key: topic.partitions
    value: 6
    min: 1
    max: 10000
    reason: The most instances that can share the work; six divide evenly among one, two or three.
  - key: topic.replication_factor
    value: 3
    min: 1
    max: 15
    reason: With three copies, one broker can fail while two still confirm each write.
  - key: topic.min_insync_replicas
    value: 2
    min: 1
    max: 15
    reason: With two, no acknowledged record is on one broker only.
  - key: topic.unclean_leader_election
    value: false
    reason: A replica that has fallen behind would, as leader, discard acknowledged records.

  - key: service.shutdown_timeout
    value: 20s
    min: 2s
    max: 10m
    reason: Half is for running handlers, on a stop or a rebalance; the rest is for the commit and flush.

# Values that follow from an answer, whatever the profile.
overrides:
  - key: producer.idempotent
    when: {semantics: at-most-once, acks: [0, 1]}
    value: false
    fixed: true
    reason: Idempotence needs producer.acks=all, so it is off, and retries with it.
  - key: producer.idempotent
    when: {batches: true}
    value: true
    reason: Kafka has no transactions without idempotence.
  - key: dedupe.mismatch
    when: {id-from: key, keeps-ids: true}
    value: skip
    reason: With the key as the id, each key has one effect, whatever its later records hold.
  - key: spool.max_bytes
    when: {spool: redis}
    value: 256MiB
    reason: Bounds the memory that an outage can fill in Redis, and so how long an outage the spool rides out.
  - key: topic.partitions
    when: {ordering: total}
    value: 1
    fixed: true
    reason: Kafka keeps order only within a partition, so total order needs exactly one.
  - key: consumer.window_records
    when: {delayed: true, semantics: [at-least-once, exactly-once]}
    value: 1000
    reason: Records that are not yet due wait in Kafka, so few need to be in memory.
