module: example.com/orders
role: consumer
semantics: at-least-once
inputs:
  - topic: a
    codec: avro
    events: [Opened, account.closed]
    ignore: [Viewed]
  - topic: b
    codec: protobuf
    envelope: cloudevents
outputs:
  - topic: c
    codec: json-schema
    envelope: cloudevents-structured
  - topic: d
