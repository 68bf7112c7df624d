module: example.com/orders
role: producer
semantics: at-most-once
codec: bytes
ordering: none
id-from: header:request-id
inputs:
  - topic: clicks
  - topic: "2026"
    codec: json
    id-from: field:meta.id
    envelope: cloudevents-structured
