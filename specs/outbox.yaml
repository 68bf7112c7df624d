# The lines of a guarantee that follow from the outbox.
version: 1
promises:
  - when: {has-outbox: true, sends-events: true}
    brief: true
    text: An event passed to `Enqueue` is published if and only if its database transaction commits.
  - when: {has-outbox: true, sends-events: true, ordering: [key, partition]}
    text: The outbox publishes a key's events in the order of their commits, apart from any repeats, because `Enqueue` locks the key until its transaction ends.
  - when: {has-outbox: true, sends-events: true, ordering: total}
    text: The outbox publishes all events in the order of their commits, apart from any repeats, because `Enqueue` holds one lock until its transaction ends.
  - when: {has-outbox: true, role: processor, several-outputs: true}
    brief: true
    text: Each record's outputs are written once to an outbox table, in the same transaction as its effect. A relay in the service then sends each to its topic.
  - when: {has-outbox: true, role: processor, several-outputs: false}
    brief: true
    text: Each input's outputs are written once to an outbox table, in the same transaction as its effect. A relay in the service then sends them to `${output-topic}`.
  - when: {has-outbox: true, role: processor, ordering: [key, partition]}
    text: Outputs with the same key are published in the order of their commits, apart from any repeats.
  - when: {has-outbox: true, role: processor, ordering: total}
    text: Outputs are published in the order of their commits, apart from any repeats.
  - when: {outbox: [postgres, mysql]}
    text: One instance at a time relays the outbox to Kafka. If it crashes, another takes over within about 10s.
  - when: {has-outbox: true}
    text: While Kafka or the database is down the relay waits, and committed events stay in the outbox.

limits:
  - when: {has-outbox: true}
    brief: true
    text: The outbox's relay may send an event twice, with the same id.
  - when: {has-outbox: true, ordering: [key, partition]}
    text: A row that the brokers refuse holds back the later rows of its key, until the cause is fixed or `outbox discard` deletes it.
  - when: {has-outbox: true, ordering: none}
    text: A row that the brokers refuse stays in the outbox, until the cause is fixed or `outbox discard` deletes it.
  - when: {has-outbox: true, ordering: total}
    text: A row that the brokers refuse holds back all later ones, until the cause is fixed or `outbox discard` deletes it.
  - when: {outbox: [postgres, mysql]}
    text: With `OUTBOX_RELAY=false` the service sends no rows, so delivery, order and headers depend on the program that does, such as Debezium. A row still stays in the outbox until its event is in Kafka.
  - when: {has-outbox: true, produces: true}
    text: "`Send`, `SendAsync` and the `produce` command bypass the outbox, and are not ordered with it."
  - when: {has-outbox: true, role: consumer}
    text: "`Send` and `SendAsync` bypass the outbox, and are not ordered with it."
  - when: {has-outbox: true, sends-events: true}
    text: Restoring the database from a backup undoes transactions whose events have already been published. It also resends the events that were still in the outbox when the backup was made.
  - when: {has-outbox: true, dedupe: redis}
    text: The outbox's transactions do not include Redis, so a handler that enqueues an event may enqueue it again.

advice:
  - when: {has-outbox: true}
    text: Sending just after a database commit loses the event in a crash, and sending just before it can announce what never happened. Here the event is a row that the same transaction inserts.
