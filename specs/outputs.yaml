# The lines of a guarantee that follow from the output topics.
version: 1
promises:
  - when: {several-outputs: true}
    text: An output goes to the topic that its `Topic` names, or else to the first output topic. The guarantee is the same for each.
  - when: {several-outputs: true, role: processor}
    text: An output for a topic that the service has not declared makes its input record fail, and none of that record's outputs is sent.

limits:
  - when: {several-outputs: true}
    text: What is said here about order holds within each output topic. There is none across them, so a reader of two may see a later output before an earlier one.
  - when: {several-outputs: true, role: processor}
    text: What you pass to `Send` or `SendAsync` belongs to no input record, so what is promised of a record's outputs does not hold for it.
  - when: {role: consumer, sends-events: true}
    brief: true
    text: Sending is not tied to the records that are read. If a handler calls `Send`, each further attempt at its record sends again; for outputs that follow their input, use the role processor.
