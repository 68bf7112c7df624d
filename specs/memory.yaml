# The lines of a guarantee that follow from the limits on memory.
version: 1
promises:
  - text: The service stays within ${memory-limit} of memory whatever its backlog, so give its container that much, plus what your own code needs.

limits:
  - when: {consumes: true}
    text: A batch that unpacks to more than ${batch-limit} is not read. It stops its partition, and the log names it.
  - when: {consumes: true, several-inputs: true}
    text: The limit on memory allows for one fetched batch of that size at a time. If producers write such large batches to several inputs, add twice that size for each further one.
