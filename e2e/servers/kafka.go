package servers

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
)

//go:embed node.properties
var nodeProperties string

// brokerCount lets two brokers die while the controller, a node of its own, lives.
const brokerCount = 3

// Kafka is a cluster of one controller and three brokers.
type Kafka struct {
	Brokers []string

	dir     string
	nodes   []*proc.Process // by node id; the controller is 0
	sockets []*os.File      // keep the ports while nodes are down
}

// StartKafka starts a cluster from the jars in the folder libs, and returns
// when it is healthy.
func StartKafka(ctx context.Context, libs string) (_ *Kafka, err error) {
	if err := requireJars(libs); err != nil {
		return nil, err
	}
	addrs, sockets, err := reserveAddrs(1 + brokerCount)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kgen-kafka-")
	if err != nil {
		return nil, err
	}
	k := &Kafka{Brokers: addrs[1:], dir: dir, nodes: make([]*proc.Process, len(addrs)), sockets: sockets}
	defer func() {
		if err != nil {
			k.Stop()
		}
	}()

	java := newLauncher(libs, dir, "768m")
	var starting errgroup.Group
	for id := range addrs {
		starting.Go(func() error { return k.startNode(ctx, java, id, addrs) })
	}
	if err := starting.Wait(); err != nil {
		return nil, err
	}
	if err := k.AwaitHealthy(ctx); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *Kafka) startNode(ctx context.Context, java launcher, id int, addrs []string) error {
	role, listener := "broker", "PLAINTEXT"
	if id == 0 {
		role, listener = "controller", "CONTROLLER"
	}
	base := filepath.Join(k.dir, fmt.Sprint("node", id))
	config := base + ".properties"
	text := fmt.Sprintf("%s\nnode.id=%d\nprocess.roles=%s\nlisteners=%s://%s\ncontroller.quorum.voters=0@%s\nlog.dirs=%s\n",
		nodeProperties, id, role, listener, addrs[id], addrs[0], base)
	if err := os.WriteFile(config, []byte(text), 0o644); err != nil {
		return err
	}
	node, err := java.start(ctx, config, base+".log")
	if err != nil {
		return fmt.Errorf("start Kafka node %d: %w", id, err)
	}
	k.nodes[id] = node
	return nil
}

// AwaitHealthy waits until every broker is up, groups and transactions have
// coordinators, and every partition has a leader and all its replicas in sync.
func (k *Kafka) AwaitHealthy(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Brokers...), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	err = await.Until(ctx, 3*time.Minute, func(ctx context.Context) error {
		for id, node := range k.nodes {
			if node.Exited() {
				return await.Hopeless(fmt.Errorf("node %d exited:\n%s", id, node.Tail(30)))
			}
		}
		return healthy(ctx, kadm.NewClient(client))
	})
	if err != nil {
		return fmt.Errorf("wait for Kafka at %s: %w", k.Brokers, err)
	}
	return nil
}

func healthy(ctx context.Context, admin *kadm.Client) error {
	meta, err := admin.Metadata(ctx)
	if err != nil {
		return err
	}
	if len(meta.Brokers) < brokerCount {
		return fmt.Errorf("%d of %d brokers are up", len(meta.Brokers), brokerCount)
	}
	// Asking for a coordinator is what creates its internal topic.
	errs := []error{admin.FindGroupCoordinators(ctx, "any").Error(), admin.FindTxnCoordinators(ctx, "any").Error()}
	meta.Topics.EachPartition(func(p kadm.PartitionDetail) {
		if p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
			errs = append(errs, fmt.Errorf("%s/%d has leader %d and %v in sync", p.Topic, p.Partition, p.Leader, p.ISR))
		}
	})
	return errors.Join(errs...)
}

// Stop kills the nodes and removes their data.
func (k *Kafka) Stop() {
	for _, node := range k.nodes {
		if node != nil {
			node.Kill()
		}
	}
	release(k.sockets)
	_ = os.RemoveAll(k.dir)
}
