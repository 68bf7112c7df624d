package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// DebeziumVar names the folder that fetch-debezium has filled.
const DebeziumVar = "KGEN_DEBEZIUM"

// Connect is a standalone worker of Kafka Connect that has Debezium's Postgres connector.
type Connect struct {
	*Store
	// FlushEvery is how often it stores its offsets, from its next Restart.
	FlushEvery time.Duration
}

// StartConnect starts a worker with connectors, each given as the text of its properties.
// It returns when the worker listens, which is before they run.
func StartConnect(ctx context.Context, brokers []string, connectors ...string) (_ *Connect, err error) {
	libs := os.Getenv(DebeziumVar)
	if jars, _ := filepath.Glob(filepath.Join(libs, "debezium-connector-postgres-*.jar")); libs == "" || len(jars) == 0 {
		return nil, fmt.Errorf("no Debezium in %q: use make ecosystem, or set %s to the folder that fetch-debezium fills", libs, DebeziumVar)
	}
	c := &Connect{FlushEvery: time.Second}
	c.Store, err = startStore(ctx, "connect", func(s *Store) error {
		worker := strings.Join([]string{
			"bootstrap.servers=" + strings.Join(brokers, ","), "listeners=http://" + s.addr(), "plugin.discovery=service_load",
			"key.converter=org.apache.kafka.connect.json.JsonConverter", "value.converter=org.apache.kafka.connect.json.JsonConverter",
			"offset.storage.file.filename=offsets", "offset.flush.interval.ms=${env:FLUSH_MS}",
			"config.providers=env", "config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider",
		}, "\n")
		args := []string{"-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + s.dir,
			"-cp", filepath.Join(libs, "*"), "org.apache.kafka.connect.cli.ConnectStandalone"}
		for i, text := range append([]string{worker}, connectors...) {
			args = append(args, fmt.Sprint(i, ".properties"))
			if err := os.WriteFile(filepath.Join(s.dir, args[len(args)-1]), []byte(text), 0o600); err != nil {
				return err
			}
		}
		s.command = func() *exec.Cmd {
			cmd := exec.Command("java", args...)
			cmd.Env = append(cmd.Environ(), fmt.Sprint("FLUSH_MS=", c.FlushEvery.Milliseconds()))
			return cmd
		}
		s.ping = s.pingPort
		return nil
	})
	return c, err
}

// Tail returns the end of the worker's log.
func (c *Connect) Tail(lines int) string { return c.server.Tail(lines) }
