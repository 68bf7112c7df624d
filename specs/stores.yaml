# The lines of a guarantee that follow from the store.
version: 1
promises:
  - when: {dedupe: [postgres, mysql, sqlite, redis]}
    text: While the store is down, the service waits.
  - when: {atomic: true}
    text: If the store refuses a record's data, such as a value that is too long or that breaks a constraint, the record fails after five attempts. If it refuses more than three records and accepts none in between, as after a bad migration, they wait instead.
  - when: {has-store: true}
    text: The store records the service's consumer group. Under another group the service refuses to start, because every event would look new.
  - when: {atomic: true, dedupe: [postgres, mysql, sqlite], handler: record}
    text: Each record has a transaction of its own, and sees no setting that another has made. A statement that would end the transaction early is refused.
  - when: {atomic: true}
    brief: true
    text: If the store is restored from a backup, or fails over to a replica that lagged, the service notices and reads the lost records again. If Kafka no longer has them, it reports data loss and stops.
  - when: {atomic: true, dedupe: redis}
    text: A Redis whose `maxmemory-policy` begins with `allkeys` is refused, at start and on each new connection.
  - when: {leased: true, dedupe: redis}
    text: A Redis whose `maxmemory-policy` is not `noeviction` is refused, at start and on each new connection.

limits:
  # Effects
  - when: {atomic: true}
    brief: true
    text: Anything else that the handler does, such as an email or an HTTP call, may happen more than once.
  - when: {atomic: true, dedupe: mysql}
    text: The handler must not call a procedure that commits, because the service cannot detect that beforehand.
  - when: {leased: true, dedupe: sqlite}
    text: Leases are renewed through SQLite's one connection, so a handler that holds it for longer than ${dedupe.lease} loses its lease and runs again.
  - when: {versioned: true}
    text: A record that `Decode` ignores does not advance its key's version, so the key's later versions would stay parked for ever. Ignore such a record in the handler instead.
  - when: {atomic: true, dedupe: redis}
    text: Only the queued commands happen once. What the handler reads beforehand is not locked, and may have changed by the time they run.
  - when: {atomic: true, dedupe: redis}
    brief: true
    text: Redis has no rollback. If a command fails after another has run, the event is marked as partly applied, and its key is blocked until an operator clears the mark.

  # Stores
  - when: {atomic: true}
    text: After a restore, reading again recovers only what the handler wrote from records that the topic still holds, so keep records for longer than your oldest backup. It also repeats the handler's other calls, and any dead letters among those records. A store cannot be recovered from a compacted topic.
  - when: {leased: true}
    text: A store that is restored, or fails over to a replica that lagged, forgets its latest done marks, and a resend of those events runs again. The service reports that as data loss.
  - when: {leased: true, dedupe: redis}
    brief: true
    text: The done marks are only as durable as Redis. It needs `appendonly yes` and `appendfsync always`, and even so a failover to a replica can lose the latest marks.
  - when: {atomic: true, dedupe: redis}
    text: Without `appendonly yes`, each restart of Redis loses effects, and the service must then read their records again.
  - when: {dedupe: redis}
    text: Redis Cluster is refused.
  - when: {atomic: true, dedupe: mysql}
    text: The handler's transaction runs at `READ COMMITTED`, and must write only to InnoDB tables, as others do not roll back.
  - when: {sql: mysql}
    text: The service's own tables must stay InnoDB. Its MySQL support is tested on MariaDB.
  - when: {atomic: true, dedupe: sqlite}
    brief: true
    text: SQLite means one instance and one writer, so a slow handler holds up the others.
  - when: {atomic: false, sql: sqlite}
    brief: true
    text: SQLite means one instance, and nothing takes over while it is down.
  - when: {atomic: true, dedupe: redis, outbox: sqlite}
    brief: true
    text: SQLite means one instance, and nothing takes over while it is down.

advice:
  - when: {atomic: true, versioned: false}
    text: Marking an id before the work, as with Redis's `SET NX` alone, loses the event in a crash. Here the id and the effect are stored in one step.
  - when: {leased: true}
    text: Marking an id before the work, as with Redis's `SET NX` alone, loses the event in a crash. Here the claim is a lease that expires, and only finished work is marked done.
