version: 2
module: example.com/bank
name: bank
topic: transfers
output-topic: receipts
role: processor
semantics: exactly-once
dedupe: postgres
