version: 1
name: at-most-once
summary: Nothing is repeated; a crash may lose events.
answers:
  semantics: at-most-once
  dedupe: none
settings:
  - key: consumer.max_attempts
    value: 1
    fixed: true
    reason: A second attempt could repeat what the first had already done.
  - key: consumer.window_records
    value: 500
    reason: A crash loses up to a window of records, so it is kept small.
guarantee:
  promises:
    - when: {consumes: true}
      brief: true
      text: No record is handled twice. Kafka confirms the commit of its position first, and then it gets one attempt.
    - when: {role: producer, idempotent: true}
      brief: true
      text: One send is never stored twice, however often the client retries it.
    - when: {role: both, idempotent: true}
      text: One send is never stored twice, however often the client retries it.
    - when: {role: producer, idempotent: false}
      brief: true
      text: One send is never stored twice, because the client never retries it.
    - when: {role: both, idempotent: false}
      text: One send is never stored twice, because the client never retries it.
  limits:
    - when: {consumes: true}
      brief: true
      text: "A crash loses the records that were committed but not yet handled: up to ${consumer.window_records} for each instance. So may a stop or a rebalance that runs out of time."
    - when: {consumes: true}
      text: An event that was sent twice is two records, and each is handled.
    - when: {role: producer}
      brief: true
      text: A send that ends as unknown may be lost. Resending it may store it twice.
    - when: {role: both}
      text: A send that ends as unknown may be lost. Resending it may store it twice.
    - when: {role: processor}
      text: A crash may lose the outputs of a record that was handled.
