version: 1
name: delayed
summary: At-least-once, with each event held back for a fixed time.
extends: at-least-once
answers:
  role: [both, consumer, processor]
requires: [delay]
