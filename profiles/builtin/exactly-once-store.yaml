version: 1
name: exactly-once-store
summary: Each event takes effect in your database once.
answers:
  semantics: exactly-once
  dedupe: [postgres, mysql, sqlite, redis]
  dedupe-by: id
  role: [both, consumer, processor]
requires: [dedupe]
settings:
  - key: consumer.workers
    when: {dedupe: [postgres, mysql, sqlite]}
    value: 256
    reason: The records of waiting workers share a database transaction, so more workers mean fewer commits.
guarantee:
  promises:
    - brief: true
      text: What the handler writes in its transaction happens once for each event id, through crashes, rebalances and resends.
    - text: The id and the handler's writes commit together, and a record whose id is already there is skipped.
    - text: No record is lost. A partition's position is committed only as far as every record before it has finished.
    - when: {produces: true}
      text: An acknowledged event is on at least ${topic.min_insync_replicas} brokers, and survives the loss of one.
  limits:
    - brief: true
      text: Anything else that the handler does, such as an email or an HTTP call, may happen more than once.
    - text: Records may share a database transaction. After a rollback they run again singly, so the handler can run again even without a crash.
    - text: Each record needs its id in the `id` header, and fails without one. The same event under two ids takes effect twice.
    - brief: true
      text: "Ids are kept for ever: their table grows, and nothing cleans it up."
    - text: The guarantee is only as durable as the database. Restoring a backup undoes effects that Kafka counts as done.
    - when: {dedupe: sqlite}
      brief: true
      text: SQLite means one instance and one writer, so a slow handler holds up the others.
