module: example.com/orders
role: processor
semantics: exactly-once
dedupe: postgres
group: payments.v2
inputs:
  - topic: orders
    events: [OrderPlaced, "acme/order:cancelled+v1", "no"]
    ignore: [OrderViewed, others]
    id-scope: group
  - topic: refunds
    type-from: field:meta.kind
    events: [Refunded]
    id-from: func
    ordering: total
  - topic: raw
    codec: bytes
    type-from: header:ce_type
    events: [Seen]
    id-from: header:ce_id
    on-failure: block
outputs:
  - topic: ledger
  - topic: audit
    codec: bytes
