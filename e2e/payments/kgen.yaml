version: 2
module: example.com/payments
name: payments
role: processor
semantics: exactly-once
dedupe: postgres
sql-api: pgx
inputs:
  - topic: orders
    type-from: header:type
    events: [OrderPlaced, OrderCancelled]
    ignore: [OrderViewed]
  - topic: refunds
    type-from: field:type
    events: [RefundIssued, RefundReversed]
    id-from: field:event_id
outputs:
  - topic: ledger
  - topic: audit
