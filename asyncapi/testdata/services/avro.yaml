module: example.com/orders
role: processor
semantics: exactly-once
dedupe: none
inputs:
  - topic: shipments
    schema: [schemas/shipment.avsc, schemas/address.avsc]
    key-schema: schemas/key.avsc
    subject-strategy: record
  - topic: doors
    schema: schemas/doors.avsc
    events: [Opened, Closed]
outputs:
  - topic: addresses
    schema: com.acme.moved=schemas/address.avsc
    envelope: cloudevents
  - topic: stamps
    schema: schemas/stamp.avsc
  - topic: parcels
    schema: schemas/parcel.avsc
