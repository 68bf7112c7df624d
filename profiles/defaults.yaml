# Every setting, with its default and bounds. `when` says which services it
# applies to, and `only` says the same in words.
version: 1
settings:
  - key: producer.acks
    value: all
    when: {sends: true}
    only: a service that sends events, or a processor without Kafka transactions
    reason: Unless all in-sync replicas acknowledge a write, the failure of a leader can lose records that were reported as sent.
  - key: producer.idempotent
    value: true
    when: {writes: true}
    only: a service that sends events, outputs or dead letters, and not to a processor with Kafka transactions, which are always idempotent
    reason: Idempotence keeps the client's own retries from storing a record twice. Turn it off only for brokers that forbid it.
  - key: producer.max_record_bytes
    value: 1000000
    min: 1KiB
    max: 64MiB
    reason: This limits the size of one record, and new topics are created with room for it. The default fits Kafka's usual limit of about 1 MiB.
  - key: producer.buffer_records
    value: 50000
    min: 1
    max: 10000000
    when: {sends: true}
    only: a service that sends events, or a processor without Kafka transactions
    reason: This limits the number of unacknowledged sends. When the buffer is full, a send waits and nothing is dropped.
  - key: producer.buffer_bytes
    value: 32MiB
    min: 1KiB
    max: 1GiB
    at_least: producer.max_record_bytes
    when: {sends: true}
    only: a service that sends events, or a processor without Kafka transactions
    reason: This limits the memory that unacknowledged sends take while the brokers are slow or unreachable.
  - key: producer.delivery_timeout
    value: 30s
    min: 1s
    max: 1h
    when: {sends: true}
    only: a service that sends events, or a processor without Kafka transactions
    reason: The timeout should be long enough to outlast a leader election, and short enough that callers learn of an outage.

  - key: spool.max_bytes
    value: 1GiB
    min: 2KiB
    max: 1024GiB
    when: {has-spool: true}
    only: a service with a spool (--spool disk or redis)
    reason: This limits the disk space that the spool takes, and so the length of the outage that it can absorb.
  - key: spool.after
    value: 5s
    min: 1s
    max: 30m
    at_most_half: producer.delivery_timeout
    when: {has-spool: true}
    only: a service with a spool (--spool disk or redis)
    reason: A send waits this long for Kafka before it is spooled. A shorter wait mistakes a slow broker for an outage, and sends more events twice.

  - key: consumer.workers
    value: 64
    min: 1
    max: 10000
    when: {consumes: true}
    only: a service that reads a topic
    reason: Handlers mostly wait for I/O, so many can run at once, as far as the ordering allows.
  - key: consumer.max_attempts
    value: unlimited
    min: 0
    max: 1000000
    when: {consumes: true}
    only: a service that reads a topic
    reason: By default (0) there is no limit on attempts, because with one, a long outage of something that the handler needs would fail good records.
  - key: consumer.handler_timeout
    value: 30s
    min: 10ms
    max: 1h
    when: {consumes: true}
    only: a service that reads a topic
    reason: Each attempt's context ends after this long, so that a call that hangs becomes an error.
  - key: consumer.retry_backoff
    value: 100ms
    min: 1ms
    max: 1h
    when: {dead-letters: true}
    only: a service that retries records, as a producer and at-most-once do not
    reason: The wait before the first retry is short, because most faults are brief.
  - key: consumer.retry_backoff_max
    value: 10s
    min: 1ms
    max: 1h
    at_least: consumer.retry_backoff
    when: {dead-letters: true}
    only: a service that retries records, as a producer and at-most-once do not
    reason: This is the longest wait between attempts, and so the longest that the service takes to notice that an outage is over.
  - key: consumer.window_records
    value: 20000
    min: 1
    max: 10000000
    when: {consumes: true}
    only: a service that reads a topic
    reason: This limits the window, which is the fetched records that are held in memory. A larger window lets other keys get further ahead of a slow one.
  - key: consumer.window_bytes
    value: 32MiB
    min: 1KiB
    max: 1GiB
    when: {consumes: true}
    only: a service that reads a topic
    reason: This limits the memory that fetched records take once they are decompressed, however large the backlog. Raising it also allows larger batches.
  - key: consumer.commit_interval
    value: 1s
    min: 1ms
    max: 5m
    when: {consumes: true}
    only: a service that reads a topic
    reason: Offsets are committed this often, so a crash repeats about this much finished work. More frequent commits add load on the brokers.
  - key: consumer.session_timeout
    value: 20s
    min: 6s
    max: 30m
    when: {balancer: [cooperative-sticky, sticky, range, round-robin]}
    only: a consumer whose balancer is neither server nor manual
    reason: A crashed instance's partitions wait this long for a new owner. A shorter timeout mistakes a pause for a crash.
  - key: consumer.batch_records
    value: 500
    min: 1
    max: 100000
    when: {handler: batch}
    only: a service whose handler takes batches (--handler batch)
    reason: A batch holds at most this many records. A larger one spreads the cost of a call over more of them, and has more to repeat if it fails.
  - key: consumer.batch_bytes
    value: 1MiB
    min: 1KiB
    max: 1GiB
    when: {handler: batch}
    only: a service whose handler takes batches (--handler batch)
    reason: A batch is full once its records have this size, so that large records do not make one call slow.
  - key: consumer.batch_wait
    value: 10ms
    min: 0s
    max: 1m
    when: {handler: batch}
    only: a service whose handler takes batches (--handler batch)
    reason: A batch that is not full waits this long for more records, so this adds to the latency of a quiet topic.
  - key: consumer.rate_limit
    value: unlimited
    min: 0
    max: 10000000
    opt_in: true
    when: {consumes: true}
    only: a service that reads a topic
    reason: This limits the records that each instance tries in a second, retries included, so that a backlog does not overwhelm what the handler calls.

  - key: retry.max_age
    value: 24h
    min: 1s
    max: 8760h
    when: {retry: durable}
    only: a service with durable retries (--retry durable)
    reason: A record that still fails this long after it was set aside has failed for good. The default outlasts a fault that nobody sees until the next morning.
  - key: retry.backoff_max
    value: 1m
    min: 1ms
    max: 24h
    when: {retry: durable}
    only: a service with durable retries (--retry durable)
    reason: This is the longest backoff of a record that was set aside, and so the longest that its key takes to notice that the fault is over.
  - key: retry.max_keys
    value: 10000
    min: 1
    max: 1000000
    when: {retry: durable}
    only: a service with durable retries (--retry durable)
    reason: This limits the keys that wait in an instance for each input, and so the memory that they take, however many records wait behind them.

  - key: dedupe.retention
    value: 336h
    min: 1s
    max: 87600h
    when: {has-store: true}
    only: a service with a store (profiles deduplicated, exactly-once-store and versioned)
    reason: The store remembers each handled event for this long. The default is twice the week for which Kafka usually keeps a record.
  - key: dedupe.mismatch
    value: fail
    when: {has-store: true}
    only: a service with a store (profiles deduplicated, exactly-once-store and versioned)
    reason: With fail, a different event that reuses an id fails, so that it is not dropped as a repeat. Choose skip if a producer's resends can differ from the original.
  - key: dedupe.lease
    value: 15s
    min: 1s
    max: 1h
    when: {leased: true}
    only: a service that claims an id before it works (profile deduplicated)
    reason: An event that a crashed instance was handling waits this long for its lease to expire. A shorter lease mistakes a pause for a crash, and repeats work.

  - key: transaction.timeout
    value: 15s
    min: 1s
    max: 15m
    when: {uses-transactions: true}
    only: a service that uses Kafka transactions (profile exactly-once-kafka)
    reason: A crashed instance's open transaction can block the readers of its topics for this long.

  - key: topic.partitions
    value: 6
    min: 1
    max: 10000
    reason: The number of partitions limits how many instances can share the work. The default of six divides evenly among one, two or three.
  - key: topic.replication_factor
    value: 3
    min: 1
    max: 15
    reason: With three copies, one broker can fail while two still confirm each write.
  - key: topic.min_insync_replicas
    value: 2
    min: 1
    max: 15
    reason: With at least two replicas in sync, no acknowledged record is on only one broker.
  - key: topic.unclean_leader_election
    value: false
    reason: If a replica that has fallen behind could become leader, it would discard acknowledged records.

  - key: service.shutdown_timeout
    value: 20s
    min: 2s
    max: 10m
    reason: In a shutdown or a rebalance, running handlers get half of this time to finish. The rest is for committing offsets and flushing sends.

# Values that follow from an answer, whatever the profile. If only some inputs
# have the answer, only they get the value.
overrides:
  - key: producer.idempotent
    when: {semantics: at-most-once, acks: [0, 1]}
    value: false
    fixed: true
    reason: Idempotence needs producer.acks=all, so it is off, and so are retries.
  - key: producer.idempotent
    when: {batches: true}
    value: true
    reason: Kafka has no transactions without idempotence.
  - key: dedupe.mismatch
    when: {id-from: key, keeps-ids: true}
    value: skip
    reason: With the key as the id, each key takes effect once, so its later records are skipped whatever they hold.
  - key: spool.max_bytes
    when: {spool: redis}
    value: 256MiB
    reason: This limits the memory that the spool takes in Redis, and so the length of the outage that it can absorb.
  - key: topic.partitions
    when: {ordering: total}
    value: 1
    fixed: true
    reason: Kafka keeps order only within a partition, so total order needs exactly one.
  - key: consumer.window_records
    when: {delayed: true, semantics: [at-least-once, exactly-once]}
    value: 1000
    reason: Records that are not yet due wait in Kafka, so few need to be in memory.
