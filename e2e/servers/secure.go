package servers

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
)

//go:embed secure.properties
var secureProperties string

// The accounts of a SecureKafka, which share a password.
const (
	SecureUser     = "teller" // may do anything
	SecureGuest    = "guest"  // has no rights, and only PLAIN
	SecurePassword = "opensesame"
)

// SecureKafka is a single node that requires TLS and credentials.
type SecureKafka struct {
	// The addresses of TLS with PLAIN or SCRAM-SHA-512, of mutual TLS, and of neither.
	SASL, Mutual, Open string
	// Trusted are the node's authority and a client of it. Foreign are another's.
	Trusted, Foreign Credentials

	dir     string
	node    *proc.Process
	sockets []*os.File
}

// StartSecureKafka starts the node from the jars in the folder libs.
func StartSecureKafka(ctx context.Context, libs string) (_ *SecureKafka, err error) {
	if err := requireJars(libs); err != nil {
		return nil, err
	}
	addrs, sockets, err := reserveAddrs(4)
	if err != nil {
		return nil, err
	}
	k := &SecureKafka{SASL: addrs[0], Mutual: addrs[1], Open: addrs[2], sockets: sockets}
	defer func() {
		if err != nil {
			k.Stop()
		}
	}()
	if k.dir, err = os.MkdirTemp("", "kgen-secure-"); err != nil {
		return nil, err
	}
	config, err := k.configure(addrs[3])
	if err != nil {
		return nil, err
	}

	k.node, err = newLauncher(libs, k.dir, "384m").start(ctx, config, filepath.Join(k.dir, "log"),
		"--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", SecureUser, SecurePassword))
	if err != nil {
		return nil, fmt.Errorf("start the secured Kafka: %w", err)
	}
	return k, k.await(ctx)
}

func (k *SecureKafka) configure(controller string) (path string, err error) {
	if k.Trusted, err = issueCredentials(filepath.Join(k.dir, "trusted")); err != nil {
		return "", err
	}
	if k.Foreign, err = issueCredentials(filepath.Join(k.dir, "foreign")); err != nil {
		return "", err
	}
	path = filepath.Join(k.dir, "node.properties")
	return path, os.WriteFile(path, fmt.Appendf(nil, `%s
listeners=CONTROLLER://%[2]s,OPEN://%s,SASL://%s,MUTUAL://%s
controller.quorum.voters=1@%[2]s
log.dirs=%[6]s
ssl.keystore.location=%s
ssl.truststore.location=%s
listener.name.sasl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=%[11]q user_%[10]s=%[11]q;
`, secureProperties, controller, k.Open, k.SASL, k.Mutual, filepath.Join(k.dir, "data"),
		k.Trusted.server, k.Trusted.CA, SecureUser, SecureGuest, SecurePassword), 0o600)
}

func (k *SecureKafka) await(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Open))
	if err != nil {
		return err
	}
	defer client.Close()
	return await.Until(ctx, 3*time.Minute, func(ctx context.Context) error {
		if k.node.Exited() {
			return await.Hopeless(fmt.Errorf("the secured Kafka exited:\n%s", k.node.Tail(30)))
		}
		return client.Ping(ctx)
	})
}

// Stop kills the node and removes its files.
func (k *SecureKafka) Stop() {
	if k.node != nil {
		k.node.Kill()
	}
	release(k.sockets)
	_ = os.RemoveAll(k.dir)
}
