version: 1
name: strict-order
summary: At-least-once, in the topic's exact order and with no holes.
extends: at-least-once
answers:
  ordering: total
  on-failure: block
