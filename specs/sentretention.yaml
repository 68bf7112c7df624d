# The lines of a guarantee that follow from the retention of the topics that are written.
version: 1
limits:
  - when: {can-send: true, compacted: true}
    brief: true
    text: Every event for a compacted topic needs a key, and is refused without one. A reader of that topic is sure to get only each key's latest event.
  - when: {can-send: true, compacted: true, ordering: none}
    text: Without an order, the event that compaction keeps for a key need not be the one that was sent last.
  - when: {can-send: true, compacted: true, semantics: [at-least-once, exactly-once]}
    text: An event that is sent again after a later one of its key becomes that key's latest record, unless the later one is sent again too.
