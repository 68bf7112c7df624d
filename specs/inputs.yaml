# The lines of a guarantee that follow from several inputs, and from event types.
version: 1
promises:
  - when: {several-inputs: true, consumes: true}
    text: Each input has its own consumer, and an equal share of `consumer.window_records` and `consumer.window_bytes`. A record that is blocked or retried in one input does not stop the others.
  - when: {several-inputs: true, keeps-ids: true}
    text: Each input has its own set of ids, so an id in one topic is never taken for a repeat of the same id in another.
  - when: {several-inputs: true, versioned: true}
    text: Each input has its own versions, so a key is counted from 1 in each topic.
  - when: {has-events: true, ignores-others: false}
    brief: true
    text: A record's type is ${type-source}, and selects its handler. A record fails for good if it has no type, or one that is neither handled nor ignored.
  - when: {has-events: true, ignores-others: true}
    text: A record's type is ${type-source}, and selects its handler. A record without a type fails for good.

limits:
  - when: {several-inputs: true, consumes: true}
    brief: true
    text: There is no order across topics. Records of two inputs may run at once, even if they have the same key.
  - when: {several-inputs: true, keeps-ids: true}
    text: An event that is sent to two of the inputs takes effect once for each.
  - when: {several-inputs: true, has-store: true}
    text: The inputs share the store, so an outage of it, or a lock that one handler holds in it, can hold up all of them.
  - when: {several-inputs: true, consumes: true}
    text: A rebalance involves every input, and an error that stops one, such as a missing permission, stops the service.
  - when: {several-inputs: true, produces: true}
    text: An event goes to the first topic, unless its `Topic` names another. What is said here about the order of sends holds within each topic, and not across them.
  - when: {ignores-types: true, ignores-others: false}
    text: Records of the ignored types are passed over, and reach no handler.
  - when: {ignores-others: true}
    brief: true
    text: A record of any type that has no handler is passed over, even if the type is new. Only one that differs from a handled type just by case, quotes or spaces fails.
  - when: {ignores-types: true, ignores-others: false, versioned: true}
    brief: true
    text: A record of an ignored type does not advance its key's version, so producers must not number those.
  - when: {ignores-others: true, versioned: true}
    brief: true
    text: A record of an ignored type does not advance its key's version, so producers must not number those.
