# Holds for every service, whichever profile it has.
version: 1
answers:
  - key: dedupe
    allowed: [none, postgres, redis]
    reason: These are the stores that the platform runs.
  - key: compression
    default: zstd
    reason: Traffic between zones costs more than processor time.
settings:
  - key: topic.partitions
    default: 12
    max: 48
    reason: Twelve divide evenly among our three zones, and the cluster has a budget of partitions.
  - key: topic.replication_factor
    locked: 3
    reason: One copy in each zone.
files:
  - path: Makefile
    template: templates/Makefile.tmpl
