# The lines of a guarantee that follow from the store.
version: 1
promises:
  - when: {dedupe: [postgres, mysql, sqlite, redis]}
    text: While the store is down, the service waits.
  - when: {atomic: true}
    text: A record whose data the store refuses, as for a value that is too long or a broken constraint, fails after five tries. If more than three are refused with none accepted between them, as after a bad migration, they wait instead.
  - when: {has-store: true}
    text: The store knows which group it serves. Under another name the service refuses to start, because every event would look new.
  - when: {atomic: true, dedupe: [postgres, mysql, sqlite]}
    text: Each record has a transaction of its own, and sees no setting that another has made. A statement that would end the transaction early is refused.
  - when: {atomic: true}
    brief: true
    text: If the store is restored from a backup, or fails over to a replica that lagged, the service notices and reads the lost records again. If Kafka no longer has them, it reports data loss and stops.
  - when: {atomic: true, dedupe: redis}
    text: A Redis whose `maxmemory-policy` is one of the `allkeys` kind is refused, at start and on each new connection.
  - when: {leased: true, dedupe: redis}
    text: A Redis whose `maxmemory-policy` is not `noeviction` is refused, at start and on each new connection.

limits:
  # Effects
  - when: {atomic: true}
    brief: true
    text: Anything else that the handler does, such as an email or an HTTP call, may happen more than once.
  - when: {atomic: true, dedupe: mysql}
    text: The handler must not call a procedure that commits, which the service cannot see beforehand.
  - when: {leased: true, dedupe: sqlite}
    text: Leases are renewed through SQLite's one connection, so a handler that holds it for longer than ${dedupe.lease} loses its lease and runs again.
  - when: {versioned: true}
    text: A record that `Decode` ignores does not advance its key. If it has a version, that is a gap for ever, so ignore it in the handler instead.
  - when: {atomic: true, dedupe: redis}
    text: Only the queued commands happen once. What the handler reads beforehand is not locked, and may have changed by the time they run.
  - when: {atomic: true, dedupe: redis}
    brief: true
    text: Redis has no rollback. A command that fails after another has run marks the event partial, and blocks its key until an operator clears the mark.

  # Stores
  - when: {atomic: true}
    text: Reading again restores only what the handler wrote from records that the topic still holds, so keep them for longer than your oldest backup. It repeats the handler's other calls, and the dead letters among those records. A compacted topic cannot heal a store.
  - when: {leased: true}
    text: A store that is restored, or fails over to a replica that lagged, forgets its latest done marks, and a resend of those events runs again. The service reports that as data loss.
  - when: {leased: true, dedupe: redis}
    brief: true
    text: The done marks are only as durable as Redis. It needs `appendonly yes` and `appendfsync always`, and even so a failover to a replica can forget the latest.
  - when: {atomic: true, dedupe: redis}
    text: Without `appendonly yes`, each restart of Redis loses effects, which the service must then read again.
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
    text: Marking an id before the work, as with Redis's `SET NX` alone, loses the event in a crash. Here the claim is a lease that runs out, and only finished work is marked done.
