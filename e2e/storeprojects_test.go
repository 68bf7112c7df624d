package e2e

import (
	"time"

	"github.com/kgen/kgen/e2e/internal/project"
)

const (
	lease     = 3 * time.Second
	retention = time.Second
)

var (
	stores     = []string{"postgres", "mysql", "sqlite", "redis"}
	sqlServers = []string{"postgres", "mysql"}
)

// inEveryStore returns one kind of project for each store.
func inEveryStore(kind func(store string) project.Project) (projects []project.Project) {
	for _, store := range stores {
		projects = append(projects, kind(store))
	}
	return projects
}

// exactlyOnceIn allows one attempt, so an outage that is blamed on a record makes a dead letter.
func exactlyOnceIn(store string) project.Project {
	return probed("once-"+store, "--semantics exactly-once --dedupe "+store+" --set consumer.max_attempts=1")
}

func deduplicatedIn(store string) project.Project {
	return probed("deduplicated-"+store, "--semantics at-least-once --dedupe "+store+" --set dedupe.lease="+lease.String())
}

func versionedIn(store string) project.Project {
	return probed("versioned-"+store, "--semantics exactly-once --dedupe "+store+" --dedupe-by version")
}

func cloudEventsIn(store string) project.Project {
	return probed("cloudevents-"+store, "--semantics exactly-once --dedupe "+store+" --id-from header:ce_id")
}

func processorIn(store string) project.Project {
	return probed("processor-"+store, "--semantics exactly-once --dedupe "+store+" --role processor")
}

func outboxIn(store string) project.Project {
	return project.Project{Name: "outbox-" + store, Writes: true,
		Flags: "--semantics at-least-once --role producer --outbox " + store + " --set topic.partitions=4"}
}

// forgetful returns a project whose ids expire within a test.
func forgetful(semantics, store string) project.Project {
	return probed("forgetful-"+semantics+"-"+store, "--semantics "+semantics+" --dedupe "+store+" --set dedupe.retention="+retention.String())
}
