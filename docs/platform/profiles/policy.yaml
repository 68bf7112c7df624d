# Holds for every service, whichever profile it has.
version: 2
vars:
  - key: owner
    summary: Team that is paged for the service
    default: platform
    pattern: '[a-z][a-z0-9-]*'
answers:
  - key: dedupe
    allowed: [none, postgres, redis]
    reason: These are the stores that the platform runs.
  - key: compression
    default: zstd
    reason: Traffic between zones costs more than processor time.
  - key: topic
    pattern: '[a-z0-9._-]+'
    reason: Our ACLs and dashboards know only lower-case topics.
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
  - path: catalog/{{.Name}}.yaml
    template: templates/entry.yaml.tmpl
    owner: kgen
