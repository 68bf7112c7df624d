version: 1
name: exactly-once-kafka
summary: Each event's outputs appear in Kafka once.
answers:
  semantics: exactly-once
  dedupe: none
  role: processor
settings:
  - key: consumer.commit_interval
    value: 100ms
    reason: Outputs appear only when their transaction commits, so this adds to their latency.
guarantee:
  promises:
    - brief: true
      text: Each record's outputs appear in `${output-topic}` once, through crashes and rebalances.
    - text: Outputs, dead letters and the input's position commit in one Kafka transaction, or abort together. The outputs of a failed attempt are never sent.
  limits:
    - brief: true
      text: The handler may run more than once for a record. Only its outputs and dead letters happen once, not a database write or an HTTP call.
    - brief: true
      text: Readers of the outputs must use `isolation.level=read_committed`, or they see aborted ones too.
    - text: An event that was sent twice is two records, and each has its outputs.
    - text: Each instance needs a `KAFKA_TRANSACTIONAL_ID` of its own that stays the same across restarts.
