# The lines of a guarantee that follow from a handler that takes batches.
version: 1
promises:
  - when: {handler: batch}
    brief: true
    text: The handler gets batches of up to ${consumer.batch_records} records or about ${consumer.batch_bytes}. One that is not full waits up to ${consumer.batch_wait} for more.
  - when: {handler: batch, has-store: true}
    text: Repeats are removed from a batch before the handler gets it.
  - when: {handler: batch, atomic: true, dedupe: [postgres, mysql, sqlite]}
    text: Each batch has a transaction of its own, in which its ids and the handler's writes commit together. A statement that would end the transaction early is refused.
  - when: {handler: batch, dead-letters: true}
    text: A record never fails for another's fault. After an error, the record that the handler names with `Blame` is tried alone; if it names none, the batch is split until the one at fault is alone.

limits:
  - when: {handler: batch}
    text: The records of a batch wait for each other, and `consumer.handler_timeout` is the time for all of them.
  - when: {handler: batch, dead-letters: true}
    brief: true
    text: When a batch fails, the handler gets its good records again, even without a crash. Whatever it did for them that was not rolled back is then repeated.
  - when: {handler: batch, semantics: at-most-once}
    brief: true
    text: No record gets a second attempt, so an error or a panic in the handler drops its whole batch.
