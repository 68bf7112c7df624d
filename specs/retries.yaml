# The lines of a guarantee that follow from durable retries, and from a limit on the rate.
version: 1
promises:
  - when: {retry: durable, ordering: key}
    brief: true
    text: A record that keeps failing is set aside in the topic `${retry-topic}`, and the later records of its key wait behind it there, in order. Other keys go on, and so does the commit.
  - when: {retry: durable, ordering: none}
    brief: true
    text: A record that keeps failing is set aside in the topic `${retry-topic}`. Other records go on, and so does the commit.
  - when: {retry: durable}
    text: A record is set aside when its handler returns `RetryAfter`, or after three failures while other records succeed, or sooner if its window is filling. It is stored there before its offset is committed. An error that is marked `Outage` sets nothing aside. Nor does an outage in which every record fails without `RetryAfter`, except for up to three keys that fill a window by themselves, and those are not dead-lettered for their age until some record succeeds.
  - when: {retry: durable}
    text: A waiting record is tried again after the time that `RetryAfter` gave, or else with a backoff that doubles up to ${retry.backoff_max}. Its count of attempts and its due time survive crashes and rebalances.
  - when: {retry: durable, atomic: true}
    text: The store keeps the position of the retry topic too, so a restore from a backup of up to 7 days ago also recovers the effects of records that waited there.
  - when: {rate-limited: true}
    text: Each instance tries at most ${consumer.rate_limit} records a second, retries included.

limits:
  - when: {retry: durable, on-failure: dead-letter}
    brief: true
    text: A record that still fails ${retry.max_age} after it was set aside is dead-lettered, even if the fault is not its own. One that has grown that old behind another of its key gets one try.
  - when: {retry: durable}
    text: An instance sets no further key aside while it holds ${retry.max_keys} waiting keys of an input, though a rebalance can hand it more. A record without a key, or under ordering `none`, counts as one. Past that limit, a failing record is retried in memory, and its partition waits for it.
  - when: {retry: durable}
    text: Attempts and due times are saved with each commit, about 200 ms after a failure. A crash forgets the tries since then, so a record can be tried early, or more often than `consumer.max_attempts`.
  - when: {retry: durable}
    text: Lag does not count waiting records, and `rewind` leaves them alone. `retries list` and the `kgen_retry_*` metrics show them.
  - when: {retry: durable}
    text: The retry topic holds the only copy of a waiting record that the service will read, so it must keep `retention.ms=-1` and `cleanup.policy=delete`. The service deletes finished records itself, and without the permission for that the topic only grows.
  - when: {retry: durable}
    text: While a partition of the retry topic is down, the input's partition of that number waits if it has anything to store there, or has just been assigned.
  - when: {rate-limited: true}
    text: The limit on the rate is shared by an instance's inputs, but not among instances, so the group's rate grows with their number.
