# The lines of a guarantee that follow from what happens to a record that fails.
version: 1
promises:
  - when: {dead-letters: true, retry: memory, limited-attempts: false}
    text: An error is retried with backoff for as long as it takes. A record fails only by its own fault, such as a permanent error, a panic, or being undecodable.
  - when: {dead-letters: true, retry: memory, limited-attempts: true}
    text: An error is retried with backoff. A record fails by a permanent error, a panic, being undecodable, or using up its attempts (${consumer.max_attempts}).
  - when: {retry: durable, limited-attempts: false}
    text: An error is retried with backoff. A record fails by a permanent error, a panic, being undecodable, or a try that fails after it has been set aside for ${retry.max_age}.
  - when: {retry: durable, limited-attempts: true}
    text: An error is retried with backoff. A record fails by a permanent error, a panic, being undecodable, using up its attempts (${consumer.max_attempts}), or a try that fails after it has been set aside for ${retry.max_age}.
  - when: {on-failure: dead-letter}
    brief: true
    text: A record that fails for good is stored in the topic `${dead-letter-topic}` before the service moves past it.
  - when: {on-failure: block, retry: memory}
    brief: true
    text: A record that fails for good is never passed over. It is retried, with waits of up to ${consumer.retry_backoff_max}, until it succeeds, or `KAFKA_SKIP` sends it to `${dead-letter-topic}`.
  - when: {on-failure: block, retry: durable}
    brief: true
    text: A record that fails for good is never passed over. It is retried until it succeeds, or `KAFKA_SKIP` sends it to `${dead-letter-topic}`.
  - when: {dead-letters: true}
    text: If a record keeps killing the process, for example by `os.Exit` or a lack of memory, the service runs records one at a time to find it. After three to eight deaths while it ran alone, the record fails for good and is no longer run. A `kill -9` or an eviction fails a record only if it hits that same record as often, and never comes while the service idles between those tries.

limits:
  - when: {on-failure: dead-letter, ordering: [key, partition], versioned: false}
    text: When a record is dead-lettered, the later ones of its key go on without it, so a replay runs it out of order.
  - when: {on-failure: dead-letter, ordering: total, versioned: true}
    text: "Dead letters leave holes in the order across keys: other keys' records go on without them."
  - when: {on-failure: dead-letter, ordering: total, versioned: false}
    brief: true
    text: "Dead letters leave holes in the order: later records go on without them, and a replayed one runs out of order."
  - when: {on-failure: block, retry: memory, ordering: key}
    brief: true
    text: A failed record holds up its key and its partition's commit. The whole partition stops once the records behind it fill its share of `consumer.window_records` or `consumer.window_bytes`.
  - when: {on-failure: block, retry: memory, ordering: none}
    brief: true
    text: A failed record holds up its partition's commit. The whole partition stops once the records behind it fill its share of `consumer.window_records` or `consumer.window_bytes`.
  - when: {on-failure: block, retry: durable, ordering: key}
    brief: true
    text: A failed record holds up its key for as long as it takes, and the retry topic grows meanwhile.
  - when: {on-failure: block, ordering: [partition, total]}
    brief: true
    text: A failed record stops its partition until someone fixes the cause or skips it.
  - when: {on-failure: dead-letter, transactional: false}
    text: A crash or a rebalance can store a record's dead letter more than once.
  - when: {on-failure: skip}
    text: A record whose one attempt ends in an error or a panic, or that cannot be decoded, is logged and dropped.
  - when: {dead-letters: true, limited-attempts: true}
    text: An outage that outlasts a record's attempts fails it, though the record is not at fault.

  - when: {role: processor, has-outbox: true}
    text: An output over `producer.max_record_bytes` makes its input record fail.
  - when: {role: processor, dead-letters: true, has-outbox: false}
    text: An output that is over `producer.max_record_bytes`, or that the brokers refuse for its size or content, makes its input record fail. If they refuse every output, the service waits until the topic is fixed.
  - when: {dead-letters: true}
    text: A dead letter that is too large for its topic holds only the record's position, so it can be replayed only while `${topic}` keeps the record.
