# The lines of a guarantee that say where a sent event has its id.
version: 1
promises:
  - when: {sends-events: true, id-from: header, has-envelope: false}
    text: The service writes the id of each event that it sends to the `${id-name}` header.
  - when: {sends-events: true, id-from: field}
    text: The service takes the id of each event that it sends from the field `${id-name}`, and fills the field in if it is absent.

limits:
  - when: {produces: true, id-from: func, keeps-ids: true}
    text: An event's id is what your function makes of it, whatever id it was sent with. So a resend is recognised only if that gives the same id again.
