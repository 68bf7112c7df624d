version: 1
name: deduplicated
summary: Nothing is lost, and work that is marked done is not repeated.
answers:
  semantics: at-least-once
  dedupe: [postgres, mysql, sqlite, redis]
  dedupe-by: id
  role: [both, consumer, processor]
requires: [dedupe]
guarantee:
  promises:
    - brief: true
      text: Once an event's id is marked done, no attempt at it starts again, through crashes and rebalances.
    - text: The service takes a lease on the id (a claim that expires), runs the handler, and then marks the id done. The lease is renewed while the handler runs, and the handler's context ends if the lease is lost.
    - text: If another attempt holds the lease on a record's id, the record waits. It is skipped only if that attempt marks the id done.
    - when: {retry: memory}
      brief: true
      text: No record is lost. An offset is committed only when every record before it has finished.
    - when: {retry: durable}
      brief: true
      text: No record is lost. An offset is committed only when every record before it has finished or is stored in the retry topic.
    - when: {role: processor}
      text: Kafka acknowledges a record's outputs before its id is marked done. The outputs of a failed attempt are never sent.
  limits:
    - brief: true
      text: A crash or a stall between the effect and the done mark repeats that effect. Pass `msg.ID` on as an idempotency key to any API that accepts one.
    - text: An attempt that ends in an error is not marked done, so a retry repeats whatever it had already done.
    - text: After a crash, the events that were being handled wait up to ${dedupe.lease} for their leases to expire.
    - when: {ordering: [key, partition, total]}
      text: An attempt that stalls past its lease and ignores its context can take effect after later records.
    - when: {role: processor}
      text: A repeated record sends its outputs again, with the same ids.
