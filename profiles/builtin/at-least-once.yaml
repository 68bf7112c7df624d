version: 1
name: at-least-once
summary: Nothing acknowledged is lost; a crash may repeat events.
answers:
  semantics: at-least-once
  dedupe: none
guarantee:
  promises:
    - when: {retry: memory}
      brief: true
      text: No record is lost. An offset is committed only when every record before it has finished.
    - when: {retry: durable}
      brief: true
      text: No record is lost. An offset is committed only when every record before it has finished or is stored in the retry topic.
    - when: {consumes: true}
      text: Each commit also lists the records that have finished beyond it, so a restart or a rebalance does not repeat the work that was done behind a slow or failing record.
    - when: {role: producer}
      brief: true
      text: An acknowledged event is on at least ${topic.min_insync_replicas} brokers, and survives the loss of one.
    - when: {role: processor}
      text: A record is finished only when Kafka has acknowledged its outputs. The outputs of a failed attempt are never sent.
  limits:
    - when: {consumes: true}
      brief: true
      text: A crash repeats the records that were running or had finished since the last commit, and a rebalance can too, so the handler must be safe to run twice.
    - when: {consumes: true}
      text: A commit has 4,096 bytes for its list of finished records. Where the list does not fit or cannot be read, those records are repeated.
    - when: {role: producer, has-outbox: false, has-spool: false}
      brief: true
      text: An event is safe only once it is acknowledged. One that is resent may be in the topic twice.
    - when: {role: producer, has-outbox: false, has-spool: true}
      brief: true
      text: An event is safe only once it is acknowledged or spooled. One that is resent may be in the topic twice.
    - when: {role: processor}
      text: A repeated record sends its outputs again, with the same ids.
