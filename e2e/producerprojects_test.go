package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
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

// depositRange returns deposits from up to but not including to.
func depositRange(from, to int) []rig.Deposit {
	var deposits []rig.Deposit
	for n := from; n < to; n++ {
		deposits = append(deposits, rig.Nth(n))
	}
	return deposits
}

// tooLargeFor lowers the topic's size limit, and returns deposit n grown so
// that the producer takes it and the broker does not, compressed or not.
func tooLargeFor(r *rig.Rig, n int) rig.Deposit {
	r.SetConfig(r.Topic, "max.message.bytes", "8000")
	var account strings.Builder
	for account.Len() < 16_000 {
		account.WriteString(rand.Text())
	}
	d := rig.Nth(n)
	d.Account = account.String()
	return d
}

// requireAllSafe requires what produce's exit status of 0 stands for.
func requireAllSafe(t *testing.T, p *rig.Producer, status int) {
	t.Helper()
	for _, s := range p.Sends() {
		if s.Outcome != history.Acknowledged && s.Outcome != history.Spooled {
			t.Errorf("the outcome of %s is %q: %s", s.ID, s.Outcome, s.Error)
			break
		}
	}
	if status != 0 {
		t.Errorf("produce exited with status %d", status)
	}
}
