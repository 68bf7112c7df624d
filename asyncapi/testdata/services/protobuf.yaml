module: example.com/orders
role: both
semantics: at-least-once
inputs:
  - topic: invoices
    schema: schemas/invoice.proto
    key-schema: schemas/lights.proto#On
  - topic: lights
    schema: [schemas/lights.proto#On, schemas/lights.proto#Off, schemas/lights.proto#Level]
    events: ["On", "Off", Level]
