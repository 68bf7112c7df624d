package servers

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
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
	if jars, _ := filepath.Glob(filepath.Join(libs, "kafka_*.jar")); libs == "" || len(jars) == 0 {
		return nil, fmt.Errorf("no Kafka jars in %q: use make e2e, or set KGEN_KAFKA_LIBS to the folder that make servers fills", libs)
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

	// The prefix keeps the id from starting with "-", which would read as a flag.
	clusterID := base64.RawURLEncoding.EncodeToString([]byte("kgen" + rand.Text()[:12]))
	var starting errgroup.Group
	for id := range addrs {
		starting.Go(func() error { return k.startNode(ctx, libs, clusterID, id, addrs) })
	}
	if err := starting.Wait(); err != nil {
		return nil, err
	}
	if err := k.AwaitHealthy(ctx); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *Kafka) startNode(ctx context.Context, libs, clusterID string, id int, addrs []string) error {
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

	// In a run of minutes, the optimizing compiler costs more than it saves.
	jvm := []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.io.tmpdir=" + k.dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(libs, "*")}
	format := slices.Concat(jvm, []string{"kafka.tools.StorageTool", "format", "-t", clusterID, "-c", config})
	if out, err := exec.CommandContext(ctx, "java", format...).CombinedOutput(); err != nil {
		return fmt.Errorf("format Kafka node %d: %w\n%s", id, err, out)
	}
	node, err := proc.Start(exec.Command("java", append(jvm, "kafka.Kafka", config)...), base+".log")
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

// Pause freezes the cluster: connections stay open and nothing answers.
func (k *Kafka) Pause() error { return k.signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (k *Kafka) Resume() error { return k.signal(syscall.SIGCONT) }

func (k *Kafka) signal(sig syscall.Signal) error {
	if k.nodes == nil {
		return errors.New("this process did not start the cluster, so it sends it no signals")
	}
	var errs []error
	for _, node := range k.nodes {
		errs = append(errs, node.Signal(sig))
	}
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
