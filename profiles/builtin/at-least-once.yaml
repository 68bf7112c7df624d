version: 1
name: at-least-once
summary: Nothing acknowledged is lost; a crash may repeat events.
answers:
  semantics: at-least-once
  dedupe: none
guarantee:
  promises:
    - when: {consumes: true}
      brief: true
      text: No record is lost. An offset is committed only when every record before it has finished.
    - when: {role: producer}
      brief: true
      text: An acknowledged event is on at least ${topic.min_insync_replicas} brokers, and survives the loss of one.
    - when: {role: processor}
      text: A record is finished only when Kafka has acknowledged its outputs. The outputs of a failed attempt are never sent.
  limits:
    - when: {consumes: true}
      brief: true
      text: A crash or a rebalance repeats the records since the last commit, so the handler must be safe to run twice.
    - when: {role: producer, has-outbox: false, has-spool: false}
      brief: true
      text: An event is safe only once it is acknowledged. One that is resent may be in the topic twice.
    - when: {role: producer, has-outbox: false, has-spool: true}
      brief: true
      text: An event is safe only once it is acknowledged or spooled. One that is resent may be in the topic twice.
    - when: {role: processor}
      text: A repeated record sends its outputs again, with the same ids.
