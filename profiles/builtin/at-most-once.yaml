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
    reason: A crash can lose every record in the window, which is the fetched records that are held in memory, so the window is kept small.
guarantee:
  promises:
    - when: {consumes: true}
      brief: true
      text: No record is handled twice. Its offset is committed first, and the handler then gets one attempt at it.
    - when: {role: producer, idempotent: true}
      brief: true
      text: One send is never stored twice, however often the client retries it.
    - when: {role: [both, consumer], sends-events: true, idempotent: true}
      text: One send is never stored twice, however often the client retries it.
    - when: {role: producer, idempotent: false}
      brief: true
      text: One send is never stored twice, because the client never retries it.
    - when: {role: [both, consumer], sends-events: true, idempotent: false}
      text: One send is never stored twice, because the client never retries it.
  limits:
    - when: {consumes: true}
      brief: true
      text: "A crash loses the records that were committed but not yet handled: up to ${consumer.window_records} for each instance. A shutdown or a rebalance that runs out of time may lose them too."
    - when: {consumes: true}
      text: An event that was sent twice is two records, and each is handled.
    - when: {role: producer}
      brief: true
      text: An event whose send has an unknown outcome may be lost. Resending it may store it twice.
    - when: {role: [both, consumer], sends-events: true}
      text: An event whose send has an unknown outcome may be lost. Resending it may store it twice.
    - when: {role: processor}
      text: A crash may lose the outputs of a record that was handled.
