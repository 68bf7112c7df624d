# The lines of a guarantee that follow from the retention of the topics that are read.
version: 1
limits:
  - when: {consumes: true, compacted: true}
    brief: true
    text: The topic is compacted, so Kafka may remove a record before it is read, once a later one has its key, whatever their types. The promises hold for the records that remain, and the service does not report the others as lost.
  - when: {consumes: true, compacted: true}
    text: Kafka removes a tombstone too, by default a day after compaction has reached it, so a service that is further behind misses the deletion.
  - when: {compacted: true, dead-letters: true}
    text: A replayed dead letter may be older than its key's latest record, and the handler must not let it overwrite that.
  - when: {outlives-ids: true}
    brief: true
    text: The topic keeps records for longer than the ${dedupe.retention} for which their ids are remembered. If you rewind further back than that, they take effect again.
