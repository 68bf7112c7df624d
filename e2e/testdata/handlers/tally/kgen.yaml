version: 2
module: example.com/tally
name: tally
topic: transfers
output-topic: totals
role: processor
semantics: at-least-once
dedupe: redis
