# The lines of a guarantee that follow from how a service sends: the outcomes
# of a send, their order, acks and idempotence.
version: 1
promises:
  # Outcomes
  - when: {role: [both, consumer], sends-events: true, semantics: [at-least-once, exactly-once]}
    text: An acknowledged event is on at least ${topic.min_insync_replicas} brokers, and survives the loss of one.
  - when: {batches: true}
    text: An acknowledged event is on at least ${topic.min_insync_replicas} brokers, and survives the loss of one.
  - when: {sends-events: true, has-spool: false}
    text: Every send ends within a bounded time as acknowledged, failed or unknown. The caller learns which, and whether sending again can help.
  - when: {has-spool: true}
    text: Every send ends within a bounded time as acknowledged, spooled, failed or unknown. The caller learns which, and whether sending again can help.

  # Ordering
  - when: {sends-events: true, ordering: [key, partition]}
    text: Within one process, sends with the same key first reach the topic in the order in which they were made. A failure fails the same key's sends queued behind it.
  - when: {role: producer, ordering: [key, partition], partitioner: key}
    brief: true
    text: Events with the same key go to the same partition, which keeps their order.
  - when: {sends-events: true, ordering: total}
    text: Within one process, sends first reach the topic in the order in which they were made. A failure fails those queued behind it and stops the producer.
  - when: {sends: true, idempotent: false, acks: [all, 1], ordering: [key, partition, total]}
    text: Without idempotence, the client keeps order by having one request in flight to each broker.

limits:
  # Outcomes
  - when: {sends-events: true, semantics: [at-least-once, exactly-once], versioned: false, id-from: [header, field, func]}
    text: A send that ends as unknown may or may not be in the topic. Resend it with the same id, so that the repeat can be recognised.
  - when: {sends-events: true, semantics: [at-least-once, exactly-once], versioned: false, id-from: key}
    text: A send that ends as unknown may or may not be in the topic. Resend it with the same key, which is its id.
  - when: {sends-events: true, semantics: [at-least-once, exactly-once], versioned: false, id-from: offset}
    text: A send that ends as unknown may or may not be in the topic. If it is, a resend gets another offset, and is not recognised as a repeat.
  - when: {produces: true, versioned: true}
    text: A send that ends as unknown may or may not be in the topic, and one that fails leaves a gap. Resend either with the same key and version.
  - when: {role: consumer, sends-events: true, versioned: true}
    text: A send that ends as unknown may or may not be in the topic. Resend it with the same id, so that the repeat can be recognised.
  - when: {sends-events: true, has-spool: false}
    text: Sends that are not yet acknowledged are in memory only, and a crash may lose them.
  - when: {has-spool: true}
    text: Sends that are not yet acknowledged or spooled are in memory only, and a crash may lose them.

  # Acks
  - when: {sends-events: true, acks: 1}
    brief: true
    text: With `producer.acks=1`, an acknowledged event is lost if its partition's leader dies before another broker has copied it.
  - when: {role: processor, acks: 1}
    brief: true
    text: With `producer.acks=1`, an output is lost if its partition's leader dies before another broker has copied it.
  - when: {sends-events: true, acks: 0}
    brief: true
    text: With `producer.acks=0`, "acknowledged" only means written to the network, and comes with no offset. An event that the brokers never get, or refuse, is lost unnoticed.
  - when: {role: processor, acks: 0}
    brief: true
    text: With `producer.acks=0`, an output counts as sent once it is written to the network. One that the brokers never get, or refuse, is lost unnoticed.

  # Idempotence
  - when: {sends-events: true, idempotent: false, semantics: [at-least-once, exactly-once], id-from: [header, field, key, func]}
    brief: true
    text: Without idempotence, the client's own retry may store an event twice, with the same id.
  - when: {sends-events: true, idempotent: false, semantics: [at-least-once, exactly-once], id-from: offset}
    brief: true
    text: Without idempotence, the client's own retry may store an event twice, at two offsets and so with two ids.
  - when: {role: processor, idempotent: false, semantics: [at-least-once, exactly-once]}
    brief: true
    text: Without idempotence, the client's own retry may store an output twice, with the same id.
  - when: {dead-letters: true, idempotent: false}
    text: Without idempotence, a retry may store a dead letter twice.
  - when: {sends-events: true, idempotent: false, semantics: at-most-once}
    text: Without idempotence the client does not retry, so even a brief fault can end a send as failed or unknown.
  - when: {role: processor, idempotent: false, semantics: at-most-once}
    text: Without idempotence the client does not retry, so even a brief fault can lose an output.
  - when: {sends: true, idempotent: false, ordering: [key, partition, total]}
    text: Without idempotence, a send that ended as unknown may land after later ones.

# Well-known advice that does not apply to the service.
advice:
  - when: {sends-events: true, acks: all}
    text: "`acks=1` is not enough: it loses acknowledged records when a leader dies."
  - when: {sends-events: true, idempotent: true, ordering: [key, partition, total]}
    text: "`max.in.flight=1` is needed for order only without idempotence."
  - when: {sends-events: true}
    text: "`block.on.buffer.full` is gone: the buffer is bounded, and a send waits for room."
  - when: {sends-events: true, idempotent: true}
    text: An idempotent producer removes duplicates only within one process and partition. It does not catch a resend after a restart.
