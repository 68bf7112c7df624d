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
    value: 256
    when: {dedupe: redis, handler: record}
    reason: The records that run at once share round trips to Redis, and the syncs of its log, so more of them make each one cheaper.
guarantee:
  promises:
    - when: {dedupe: [postgres, mysql, sqlite]}
      brief: true
      text: What the handler writes in its transaction happens once for each event id, through crashes and rebalances.
    - when: {dedupe: [postgres, mysql, sqlite]}
      text: The id and the handler's writes commit together, and a record whose id is already stored is skipped.
    - when: {dedupe: redis}
      brief: true
      text: The Redis commands that the handler queues run once for each event id, through crashes and rebalances.
    - when: {dedupe: redis}
      text: One script checks the id, runs the commands and stores the id, and a record whose id is already stored is skipped.
    - when: {retry: memory}
      text: No record is lost. An offset is committed only when every record before it has finished.
    - when: {retry: durable}
      text: No record is lost. An offset is committed only when every record before it has finished or is stored in the retry topic.
