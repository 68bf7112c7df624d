package servers

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/e2e/internal/proc"
)

// A launcher starts the Kafka nodes of one cluster.
type launcher struct {
	jvm       []string
	clusterID string
}

// newLauncher runs the jars in the folder libs, with temporary files in dir.
func newLauncher(libs, dir, heap string) launcher {
	return launcher{
		// In a run of minutes, the optimizing compiler costs more than it saves.
		jvm: []string{"-Xmx" + heap, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-Djava.io.tmpdir=" + dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(libs, "*")},
		// The prefix keeps the id from starting with "-", which would read as a flag.
		clusterID: base64.RawURLEncoding.EncodeToString([]byte("kgen" + rand.Text()[:12])),
	}
}

// start formats a node's storage, with more flags for that, and starts the node.
func (l launcher) start(ctx context.Context, config, log string, flags ...string) (*proc.Process, error) {
	format := slices.Concat(l.jvm, []string{"kafka.tools.StorageTool", "format", "-t", l.clusterID, "-c", config}, flags)
	if out, err := exec.CommandContext(ctx, "java", format...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("format its storage: %w\n%s", err, out)
	}
	return proc.Start(exec.Command("java", slices.Concat(l.jvm, []string{"kafka.Kafka", config})...), log)
}

func requireJars(libs string) error {
	if jars, _ := filepath.Glob(filepath.Join(libs, "kafka_*.jar")); libs == "" || len(jars) == 0 {
		return fmt.Errorf("no Kafka jars in %q: use make e2e, or set %s to the folder that make servers fills", libs, KafkaLibsVar)
	}
	return nil
}
