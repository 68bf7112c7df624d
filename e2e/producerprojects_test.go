package e2e

import (
	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/internal/verify/history"
)

const (
	// impatient makes a send give up well within an outage.
	impatient = " --set producer.delivery_timeout=15s"
	// smallSpool holds minutes of a stream, and seconds of a swollen one.
	smallSpool = " --set spool.after=2s --set spool.max_bytes=4MiB" + impatient
)

// Between them these have every key hash and every compression, which saves builds.
var (
	defaultProducer = producerProject("default", "at-least-once", "")
	plainProducer   = producerProject("plain", "at-least-once", "--key-hash murmur2 --compression gzip"+impatient)
	diskProducer    = producerProject("disk", "at-least-once", "--spool disk --key-hash crc32 --compression zstd"+smallSpool)
	redisProducer   = producerProject("redis", "at-least-once", "--spool redis --key-hash fnv1a --compression snappy"+smallSpool)
	acksOneProducer = producerProject("acks-1", "at-most-once", "--compression none --set producer.acks=1")
	batchProducer   = producerProject("batch", "exactly-once", "")

	spoolProducers = []project.Project{diskProducer, redisProducer}
)

var producerPromises = []history.Promise{history.SafeSendsArrive, history.OnlySendsArrive, history.OutcomesAreTrue, history.SendOrderWithoutHoles}

func producerProject(name, semantics, flags string) project.Project {
	return project.Project{Name: "producer-" + name, Flags: "--role producer --semantics " + semantics + " " + flags}
}
