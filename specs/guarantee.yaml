# The lines of a guarantee that follow from the answers, whatever the profile.
# They come last, after the profile's own, stores.yaml's and sending.yaml's.
version: 1
promises:
  # Ordering
  - when: {consumes: true, ordering: key, versioned: false}
    brief: true
    text: Records with the same key are handled one at a time, in order. Different keys run at once, even within a partition.
  - when: {consumes: true, ordering: partition, versioned: false}
    brief: true
    text: The records of a partition are handled one at a time, in order. Different partitions run at once.
  - when: {consumes: true, ordering: total, versioned: false}
    brief: true
    text: Records are handled one at a time, in the order of the topic's single partition.
  - when: {versioned: true, ordering: key}
    text: Records with the same key are handled one at a time. Different keys run at once, even within a partition.
  - when: {versioned: true, ordering: partition}
    text: The records of a partition are handled one at a time, and in order but for those that are parked. Different partitions run at once.
  - when: {versioned: true, ordering: total}
    text: Records are handled one at a time, and in the order of the topic's single partition but for those that are parked.
  - when: {ordering: total, on-failure: block, versioned: false}
    text: "The order has no holes: no record runs until the one before it has succeeded, or was skipped with `KAFKA_SKIP`."

  # Failures
  - when: {dead-letters: true, limited-attempts: false}
    text: An error is retried with backoff for as long as it takes. A record fails only by its own fault, such as a permanent error, a panic, or being undecodable.
  - when: {dead-letters: true, limited-attempts: true}
    text: An error is retried with backoff. A record fails by a permanent error, a panic, being undecodable, or using up its attempts (${consumer.max_attempts}).
  - when: {on-failure: dead-letter}
    brief: true
    text: A record that fails for good is stored in the topic `${dead-letter-topic}` before the service moves past it.
  - when: {on-failure: block}
    brief: true
    text: A record that fails for good is never passed over. It is retried, with waits of up to ${consumer.retry_backoff_max}, until it succeeds, or `KAFKA_SKIP` sends it to `${dead-letter-topic}`.
  - when: {dead-letters: true}
    text: A record that kills the process, as by `os.Exit` or a lack of memory, fails for good and is no longer run, once the process has died three to eight times while that record ran alone. A `kill -9` or an eviction fails no record, unless it strikes the same one as often, and never strikes while none runs.

  # Position
  - when: {delayed: true}
    brief: true
    text: No record is handled until ${delay} after the broker appended it.
  - when: {delayed: true, dead-letters: true}
    text: A waiting record holds no worker, and is not lost in a restart or a rebalance.
  - when: {start: earliest}
    text: A new group begins with the oldest record that the topic still holds.
  - when: {has-store: true}
    text: The store keeps each partition's position too. If Kafka forgets the group, as it does after a week without members, the service resumes from there.
  - when: {consumes: true, has-store: false, semantics: at-least-once}
    text: The topic `${positions-topic}` keeps a copy of each partition's position. If Kafka forgets the group, as it does after a week without members, the service resumes from there.
  - when: {consumes: true, has-store: false, semantics: [at-most-once, exactly-once]}
    text: The topic `${positions-topic}` keeps a copy of each partition's position. If Kafka forgets the group, as it does after a week without members, the service resumes from there after a clean stop. After a crash it refuses to start until `rewind` says where.
  - when: {role: processor}
    text: Outputs carry their input's `traceparent`, `tracestate` and `baggage` headers, unless the handler sets its own.
  - when: {consumes: true}
    text: Only committed records are read, never those of an aborted Kafka transaction.

  # Memory
  - text: The service stays within ${memory-limit} of memory whatever its backlog, so give its container that and what your own code needs.

limits:
  # Memory
  - when: {consumes: true}
    text: A batch that unpacks to more than ${batch-limit} is not read. It stops its partition, and the log names it.

  # Ordering
  - when: {ordering: none, versioned: true}
    text: Records are sent and taken up in no order, so more of them are parked. Only the versions put a key's effects in order.
  - when: {ordering: none, versioned: false}
    brief: true
    text: No order is promised, even for records with the same key.
  - when: {ordering: [key, partition], versioned: true}
    text: Order across keys needs a single partition.
  - when: {ordering: [key, partition], versioned: false}
    text: Order across keys needs a single partition. Changing the number of partitions moves keys, so a key's newer records can overtake its older ones.
  - when: {consumes: true, ordering: partition}
    text: A slow record holds up its whole partition.
  - when: {ordering: total}
    brief: true
    text: The topic must have one partition, so more instances add no throughput.
  - when: {dead-letters: true, dedupe: none, ordering: [key, partition, total]}
    text: Order is promised for first deliveries. After a crash or a rebalance, a repeated record may be delivered again after later ones.

  # Failures
  - when: {on-failure: dead-letter, ordering: [key, partition], versioned: false}
    text: When a record is dead-lettered, the later ones of its key go on without it, so a replay runs it out of order.
  - when: {on-failure: dead-letter, ordering: total, versioned: true}
    text: "Dead letters leave holes in the order across keys: other keys' records go on without them."
  - when: {on-failure: dead-letter, ordering: total, versioned: false}
    brief: true
    text: "Dead letters leave holes in the order: later records go on without them, and a replayed one runs out of order."
  - when: {on-failure: block, ordering: key}
    brief: true
    text: A failed record holds up its key and its partition's commit, and the whole partition once the window is full.
  - when: {on-failure: block, ordering: none}
    brief: true
    text: A failed record holds up its partition's commit, and the whole partition once the window is full.
  - when: {on-failure: block, ordering: [partition, total]}
    brief: true
    text: A failed record stops its partition until someone mends the cause or skips it.
  - when: {on-failure: dead-letter, transactional: false}
    text: A crash or a rebalance can store a record's dead letter more than once.
  - when: {on-failure: skip}
    text: A record whose one attempt ends in an error or a panic, or that cannot be decoded, is logged and dropped.
  - when: {dead-letters: true, limited-attempts: true}
    text: An outage that outlasts a record's attempts fails it, though the record is not at fault.

  - when: {role: processor, has-outbox: true}
    text: An output over `producer.max_record_bytes` fails its input.
  - when: {role: processor, dead-letters: true, has-outbox: false}
    text: An output that is over `producer.max_record_bytes`, or that the brokers refuse for its size or content, fails its input. If they refuse every output, the service waits until the topic is mended.
  - when: {dead-letters: true}
    text: A dead letter that is too large for its topic holds only the record's position, so it can be replayed only while `${topic}` keeps the record.

  # Position
  - when: {delayed: true}
    text: The topic has one delay for all its records. It counts from the broker's append time, so the topic must use `LogAppendTime`, as `topics apply` creates it, and it is only as exact as the two machines' clocks agree.
  - when: {start: latest}
    brief: true
    text: A new group begins at the end of the topic, and never handles the records that were there before.
  - when: {start: time}
    brief: true
    text: A new group begins at ${start}, and never handles the records before that.
  - when: {balancer: manual}
    brief: true
    text: Each instance reads the partitions in its `KAFKA_PARTITIONS`. Nothing fences a second owner or takes over from a dead one, so all of this holds only while each partition has exactly one.
  - when: {balancer: server}
    text: The brokers must be Kafka 4 or later, and they set the session timeout.
  - when: {consumes: true, has-store: false}
    text: Under another group name the service is a new reader, and begins as one.
  - when: {consumes: true}
    text: Records that the topic's retention deletes before they are read are gone. The service logs that as data loss.
  - when: {semantics: [at-least-once, exactly-once]}
    text: Kafka keeps an acknowledged record only while one of the brokers that confirmed it survives, and only if the topic has the settings below.

# Well-known advice that no longer holds, or never did.
advice:
  - text: Kafka 4 has no ZooKeeper. The service needs only the brokers' addresses.
