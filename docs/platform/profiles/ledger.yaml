version: 1
name: ledger
summary: Money movements, applied once in Postgres.
extends: exactly-once-store
answers:
  dedupe: postgres
  role: [consumer, both]
settings:
  - key: consumer.handler_timeout
    value: 5s
    reason: A slow posting holds its account's row lock.
  - key: dedupe.retention
    value: 2160h
    fixed: true
    reason: Banks resend statements for up to 90 days.
guarantee:
  limits:
    - text: A posting that takes over ${consumer.handler_timeout} is rolled back and tried again.
files:
  - path: deploy/topic.yaml
    template: templates/topic.yaml.tmpl
    owner: kgen
