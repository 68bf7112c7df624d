# The lines of a guarantee that follow from the partitioner.
version: 1
limits:
  - when: {partitioner: key, ordering: [key, partition]}
    text: Keys are hashed with ${key-hash}. Any other program that writes to the same topic must use that hash too, or one key's events land in two partitions.
  - when: {partitioner: custom, ordering: [key, partition]}
    brief: true
    text: A key's events keep their order only if your `Partition` function always gives that key the same partition.
  - when: {partitioner: custom, ordering: none, versioned: true}
    text: Your `Partition` function must always give one key the same partition.
  - when: {partitioner: [round-robin, random], ordering: none}
    text: The ${partitioner} partitioner spreads one key's events over all partitions, so no reader can rely on their order.
