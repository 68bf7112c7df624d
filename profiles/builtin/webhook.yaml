version: 1
name: webhook
summary: Calls an HTTP endpoint, with retries that last for hours.
extends: deduplicated
answers:
  role: [both, consumer]
  ordering: [key, none]
  retry: durable
  handler: record
guarantee:
  limits:
    - brief: true
      text: A request whose answer is lost is sent again, so an event takes effect once only if the endpoint recognises its `Idempotency-Key`.
    - when: {ordering: key}
      text: A request that timed out may still be running at the endpoint, and can finish there after its retry and after later events of its key.
