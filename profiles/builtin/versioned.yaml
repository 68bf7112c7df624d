version: 1
name: versioned
summary: Each key's versions take effect once, in order.
answers:
  semantics: exactly-once
  dedupe: [postgres, mysql, sqlite, redis]
  dedupe-by: version
  role: [both, consumer, processor]
requires: [dedupe]
guarantee:
  promises:
    - brief: true
      text: Each version of a key takes effect in the store once, and in order, through crashes, rebalances and resends.
    - text: A key's next version is applied, and an older one is skipped. One that comes early is parked, which means that the store keeps it until the versions before it have been applied.
    - when: {dedupe: [postgres, mysql, sqlite]}
      text: The key's new version and what the handler writes in its transaction commit together.
    - when: {dedupe: redis}
      text: The handler queues its commands, and one script checks the key's version, runs them and stores the new version.
    - when: {retry: memory}
      text: No record is lost. An offset is committed only when every record before it has finished or been parked, so a missing version never stalls the partition.
    - when: {retry: durable}
      text: No record is lost. An offset is committed only when every record before it has finished, is parked or is stored in the retry topic, so a missing version never stalls the partition.
  limits:
    - brief: true
      text: Producers must number each key's events from 1 with no gaps, or you must seed the keys' versions in the store. The topic must not be compacted, as that removes versions.
    - when: {start: [latest, time]}
      text: A new group does not read the topic from its beginning, so seed the version of every key that has earlier events.
    - text: A record without a version fails, and so does one whose key is missing or empty.
    - brief: true
      text: If a version never arrives, its key's later versions stay parked for ever. A dead-lettered version has the same effect until it is replayed. The metrics count parked records, and an alert fires on one that waits.
    - text: A parked record's offset is committed, so the store then holds the only copy that the service will read.
    - text: Versions and parked records never expire, so the store grows with the number of keys.
