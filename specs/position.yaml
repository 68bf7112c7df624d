# The lines of a guarantee that follow from where a service reads: its start,
# delay, balancer and stored positions.
version: 1
promises:
  - when: {delayed: true}
    brief: true
    text: No record is handled until ${delay} after the broker appended it.
  - when: {delayed: true, dead-letters: true}
    text: A waiting record holds no worker, and is not lost in a restart or a rebalance.
  - when: {start: earliest}
    text: A new group begins with the oldest record that the topic still holds.
  - when: {has-store: true}
    text: The store keeps each partition's position too. If Kafka forgets the group, as it does after a week without members, the service resumes from there.
  - when: {consumes: true, has-store: false, semantics: at-least-once}
    text: The topic `${positions-topic}` keeps a copy of each partition's position. If Kafka forgets the group, as it does after a week without members, the service resumes from there.
  - when: {consumes: true, has-store: false, semantics: [at-most-once, exactly-once]}
    text: The topic `${positions-topic}` keeps a copy of each partition's position. If Kafka forgets the group, as it does after a week without members, the service resumes from there after a clean stop. After a crash it refuses to start until you set the position with `rewind`.
  - when: {role: processor}
    text: Outputs carry their input's `traceparent`, `tracestate` and `baggage` headers, unless the handler sets its own.
  - when: {consumes: true}
    text: Only committed records are read, never those of an aborted Kafka transaction.

limits:
  - when: {delayed: true}
    text: The topic has one delay for all its records. It counts from the broker's append time, so the topic must use `LogAppendTime`, as `topics apply` creates it, and it is only as exact as the two machines' clocks agree.
  - when: {start: latest}
    brief: true
    text: A new group begins at the end of the topic, and never handles the records that were there before.
  - when: {start: time}
    brief: true
    text: A new group begins at ${start}, and never handles the records before that.
  - when: {balancer: manual}
    brief: true
    text: Each instance reads the partitions in its `KAFKA_PARTITIONS`. Nothing fences a second owner or takes over from a dead one, so all of this holds only while each partition has exactly one.
  - when: {balancer: manual, several-inputs: true}
    text: The one list in `KAFKA_PARTITIONS` holds for every input.
  - when: {balancer: server}
    text: The brokers must be Kafka 4 or later, and they set the session timeout.
  - when: {consumes: true, has-store: false}
    text: Under another group name the service has no position, and begins where any new group does.
  - when: {consumes: true}
    text: Records that the topic's retention deletes before they are read are gone. The service logs that as data loss.
  - when: {semantics: [at-least-once, exactly-once]}
    text: Kafka keeps an acknowledged record only while one of the brokers that confirmed it survives, and only if the topic has the settings below.

# Well-known advice that does not apply to the service.
advice:
  - text: Kafka 4 has no ZooKeeper. The service needs only the brokers' addresses.
