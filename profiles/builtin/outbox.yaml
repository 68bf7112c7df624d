version: 1
name: outbox
summary: An event is published if and only if your transaction commits.
extends: at-least-once
answers:
  role: [both, producer]
  outbox: [postgres, mysql, sqlite]
requires: [outbox]
