# The lines of a guarantee that follow from the ordering.
version: 1
promises:
  - when: {handler: record, ordering: key, versioned: false}
    brief: true
    text: Records with the same key are handled one at a time, in order. Different keys run at once, even within a partition.
  - when: {handler: record, ordering: partition, versioned: false}
    brief: true
    text: The records of a partition are handled one at a time, in order. Different partitions run at once.
  - when: {handler: record, ordering: total, versioned: false}
    brief: true
    text: Records are handled one at a time, in the order of the topic's single partition.
  - when: {handler: batch, ordering: key}
    brief: true
    text: Records with the same key reach the handler in order. A batch may hold several of them, and no two batches that hold one key run at once.
  - when: {handler: batch, ordering: partition}
    brief: true
    text: The records of a partition reach the handler in order, one batch at a time. Different partitions may share a batch, or run at once.
  - when: {handler: batch, ordering: total}
    brief: true
    text: Records reach the handler one batch at a time, in the order of the topic's single partition.
  - when: {versioned: true, ordering: key}
    text: Records with the same key are handled one at a time. Different keys run at once, even within a partition.
  - when: {versioned: true, ordering: partition}
    text: The records of a partition are handled one at a time, and in order, except for those that are parked until an earlier version arrives. Different partitions run at once.
  - when: {versioned: true, ordering: total}
    text: Records are handled one at a time, and in the order of the topic's single partition, except for those that are parked until an earlier version arrives.
  - when: {ordering: total, on-failure: block, versioned: false, handler: record}
    text: "The order has no holes: no record runs until the one before it has succeeded, or was skipped with `KAFKA_SKIP`."
  - when: {ordering: total, on-failure: block, handler: batch}
    text: "The order has no holes: no record is finished until the one before it has succeeded, or was skipped with `KAFKA_SKIP`."

limits:
  - when: {ordering: none, versioned: true}
    text: Records are sent and handled in no particular order, so more of them are parked. Only the versions put a key's effects in order.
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
