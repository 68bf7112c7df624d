version: 1
name: exactly-once-kafka
summary: A processor's outputs appear once; a producer's batches, whole.
answers:
  semantics: exactly-once
  dedupe: none
  role: [processor, producer]
settings:
  - key: consumer.commit_interval
    value: 100ms
    reason: Outputs become visible only when their transaction commits, so this interval adds to their latency.
  - key: consumer.window_records
    value: 120000
    reason: Records stay in memory until their transaction commits, so this also limits how many records can share the cost of one transaction.
guarantee:
  promises:
    - when: {role: processor, several-outputs: true}
      brief: true
      text: Each record's outputs appear in their topics once, through crashes and rebalances.
    - when: {role: processor, several-outputs: false}
      brief: true
      text: Each record's outputs appear in `${output-topic}` once, through crashes and rebalances.
    - when: {role: processor}
      text: Outputs, dead letters and the input's offset commit in one Kafka transaction, or abort together. The outputs of a failed attempt are never sent.
    - when: {role: producer}
      brief: true
      text: "`SendBatch` writes its events in one Kafka transaction, so readers see all of them or none, through crashes."
    - when: {role: producer}
      text: One process sends its batches one at a time, in order.
    - when: {role: producer}
      text: The `produce` command sends its input as one batch, or with `--batch N` as batches of N lines.
  limits:
    - when: {role: processor}
      brief: true
      text: The handler may run more than once for a record. Only its outputs and dead letters happen once, not a database write or an HTTP call.
    - when: {role: processor}
      brief: true
      text: Readers of the outputs must use `isolation.level=read_committed`, or they see aborted ones too.
    - when: {role: processor}
      text: An event that was sent twice is two records, and each produces its own outputs.
    - when: {role: producer}
      brief: true
      text: Readers must use `isolation.level=read_committed`, or they see the events of unfinished and aborted batches too.
    - when: {role: producer}
      brief: true
      text: If the answer to a batch's commit is lost, its outcome is unknown. Sending it again may store it twice, with the same ids.
    - when: {role: producer}
      text: A batch holds at most ${producer.buffer_records} events and ${producer.buffer_bytes} (`producer.buffer_records` and `producer.buffer_bytes`).
    - when: {role: producer}
      text: "`Send` and `SendAsync` are outside transactions, and are not ordered with batches."
    - text: Each instance needs a `KAFKA_TRANSACTIONAL_ID` of its own that stays the same across restarts.
