package audit

import (
	"maps"
	"slices"
)

// Durability is the topic.* settings of kgen.yaml.
type Durability struct {
	Replicas        int
	MinInSync       int
	UncleanElection bool
	// Lossless is set if the guarantee depends on these settings, so that falling short of
	// them is Unsafe. Otherwise it is a Warning.
	Lossless bool
}

func (d Durability) shortfall() Status {
	if d.Lossless {
		return Unsafe
	}
	return Warning
}

// Cluster needs a broker for each replica, and controllers that outlast the loss of one.
type Cluster struct{ Durability }

func (Cluster) gather(g *gathering) { g.Quorum.Err = g.ask(g.quorum) }

func (n Cluster) judge(f Facts) []Finding { return []Finding{n.brokers(f), quorum(f)} }

// A cluster does not list its dead brokers, but their replicas name them.
func (f Facts) deadBrokers() map[int32]bool {
	dead := make(map[int32]bool)
	for _, t := range f.Topics {
		for _, p := range t.Partitions {
			for _, broker := range p.Replicas {
				if !slices.Contains(f.Brokers, broker) {
					dead[broker] = true
				}
			}
		}
	}
	return dead
}

func (n Cluster) brokers(f Facts) Finding {
	c, dead := check{name: "brokers"}, f.deadBrokers()
	const risk = "Records have fewer copies than they should, so the next failure stops writes or loses them."
	status := Warning
	if len(f.Brokers) < n.Replicas {
		status = n.shortfall()
	}
	switch {
	case len(dead) > 0:
		return c.found(status, "brokers %v are down, which leaves %d for %d replicas", slices.Sorted(maps.Keys(dead)), len(f.Brokers), n.Replicas).
			withRisk(risk, "kafka-server-start.sh server.properties  # on each of them")
	case len(f.Brokers) < n.Replicas:
		return c.found(status, "%d replicas need as many brokers, and there are %d", n.Replicas, len(f.Brokers)).
			withRisk(risk, "kafka-server-start.sh server.properties  # on more machines, each with its own node.id")
	}
	return c.ok("%d brokers are up", len(f.Brokers))
}

// blameSmallCluster marks the findings that no setting could fix, because the cluster
// has too few brokers.
func blameSmallCluster(f Facts, findings []Finding) {
	i := slices.IndexFunc(findings, func(c Finding) bool { return c.Check == "brokers" && c.Status != OK })
	if i < 0 || len(f.deadBrokers()) > 0 {
		return
	}
	for j, c := range findings {
		if (c.Check == "replication-factor" || c.Check == "min-insync-replicas") && (c.Status == Warning || c.Status == findings[i].Status) {
			findings[j].FollowsFrom = findings[i].Check
		}
	}
}

func quorum(f Facts) Finding {
	c, q := check{name: "controller-quorum"}, f.Quorum
	const risk = "While most controllers are away no leader is elected, so a broker's failure stops its partitions."
	switch {
	case q.Err != nil:
		return c.unknown("the controller quorum", q.Err)
	case len(q.Silent) > 0:
		return c.found(Warning, "controllers %v of %d are not following the leader", q.Silent, q.Voters).
			withRisk(risk, "kafka-server-start.sh controller.properties  # on each of them")
	case q.Voters < 3:
		return c.found(Warning, "it takes 3 controllers to outlast a failure, and there are %d", q.Voters).
			withRisk(risk, f.tool("metadata-quorum", "--command-config controller.properties add-controller  # on each new one"))
	}
	return c.ok("%d controllers vote", q.Voters)
}
