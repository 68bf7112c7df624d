version: 2
name: ledger
summary: Money movements, applied once in Postgres.
extends: exactly-once-store
answers:
  dedupe: postgres
  role: [consumer, both]
vars:
  - key: tier
    summary: How soon an outage must be answered
    allowed: [critical, standard]
    default: critical
settings:
  - key: consumer.handler_timeout
    value: 5s
    reason: A slow posting holds its account's row lock.
  - key: dedupe.retention
    value: 90d
    fixed: true
    reason: Banks resend statements for up to 90 days.
guarantee:
  limits:
    - text: A posting that takes over ${consumer.handler_timeout} is rolled back and tried again.
files:
  - path: deploy/topic.yaml
    template: templates/topic.yaml.tmpl
    owner: kgen
  - path: scripts/page.sh
    template: templates/page.sh.tmpl
  - path: deploy/alerts_test.yaml
    omit: true
