package e2e

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
	"github.com/kgen/kgen/e2e/servers"
)

const badPassword = "openbarley"

func TestSecuredCluster(t *testing.T) {
	t.Parallel()
	kafka, err := servers.StartSecureKafka(t.Context(), os.Getenv(servers.KafkaLibsVar))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kafka.Stop)
	s := secured{kafka, binaryOf(t, untouched), sourceOf(t, untouched)}
	passwordFile := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(passwordFile, []byte(servers.SecurePassword+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	t.Run("SCRAM", func(t *testing.T) {
		s.works(t, append(s.sasl("SCRAM-SHA-512", servers.SecureUser, ""), "KAFKA_SASL_PASSWORD_FILE="+passwordFile))
	})
	t.Run("PLAIN", func(t *testing.T) { s.works(t, s.sasl("PLAIN", servers.SecureUser, servers.SecurePassword)) })
	t.Run("mutual", func(t *testing.T) { s.works(t, s.mutual(kafka.Trusted)) })
	t.Run("verify", s.verifies)
	t.Run("mistakes", s.refusesMistakes)
	t.Run("few rights", s.auditsWithFewRights)
}

type secured struct {
	*servers.SecureKafka
	service, source string
}

func (s secured) encrypted(addr string) []string {
	return []string{"KAFKA_BROKERS=" + addr, "KAFKA_TLS_CA_FILE=" + s.Trusted.CA, "LOG_LEVEL=debug"}
}

func (s secured) sasl(mechanism, user, password string) []string {
	return append(s.encrypted(s.SASL), "KAFKA_SASL_MECHANISM="+mechanism, "KAFKA_SASL_USERNAME="+user, "KAFKA_SASL_PASSWORD="+password)
}

func (s secured) mutual(client servers.Credentials) []string {
	return append(s.encrypted(s.Mutual), "KAFKA_TLS_CERT_FILE="+client.Cert, "KAFKA_TLS_KEY_FILE="+client.Key)
}

func (s secured) requireNoSecret(t *testing.T, printed string) {
	t.Helper()
	key, err := os.ReadFile(s.Trusted.Key)
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{servers.SecurePassword, badPassword, strings.Split(string(key), "\n")[1]} {
		if strings.Contains(printed, secret) {
			t.Errorf("%q was printed:\n%s", secret, printed)
		}
	}
}

// works sends a good record and a bad one, which between them use every kind of client.
func (s secured) works(t *testing.T, env []string) {
	topic := filepath.Base(t.Name())
	env = append(env, "KAFKA_TOPIC="+topic, "KAFKA_GROUP="+topic)
	for _, args := range [][]string{{"topics", "apply", "--replication-factor", "1"}, {"produce"}} {
		ran := execute(t, env, `{"account":"a1","amount":100}`+"\n", s.service, args...)
		if s.requireNoSecret(t, ran.String()); ran.status != 0 {
			t.Fatalf("%s: %v", args, ran)
		}
	}
	if err := s.openClient(t).ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("not JSON")}).FirstErr(); err != nil {
		t.Fatal(err)
	}

	cmd := exec.Command(s.service, "run")
	cmd.Env = env
	running, err := proc.Start(cmd, filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer running.Kill()
	const whole = 1 << 20
	err = await.Until(t.Context(), 90*time.Second, func(context.Context) error {
		log := running.Tail(whole)
		if strings.Count(log, `"msg":"handled"`) != 1 || !strings.Contains(log, "record dead-lettered") || !strings.Contains(log, "UNSAFE") {
			return errors.New("it has not handled one record, set one aside and warned of the single broker:\n" + running.Tail(20))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := running.Signal(syscall.SIGTERM); err != nil || running.ExitCode() != 0 {
		t.Errorf("it did not stop cleanly: %v\n%s", err, running.Tail(20))
	}
	s.requireNoSecret(t, running.Tail(whole))

	findings := awaitDiagnosis(t, env, []string{s.source}, 1, false, "unsafe brokers", "unsafe replication-factor __consumer_offsets")
	if slices.ContainsFunc(findings, func(f auditFinding) bool { return f.Status == "unknown" }) {
		t.Errorf("doctor could not read everything: %+v", findings)
	}
}

func (s secured) verifies(t *testing.T) {
	verify := func(password string) outcome {
		env := append(os.Environ(), s.sasl("SCRAM-SHA-512", servers.SecureUser, password)...)
		ran := execute(t, env, "", lab.Builder.Kgen(), "verify", s.source, "--brokers", s.SASL, "--seed", "1")
		s.requireNoSecret(t, ran.String())
		return ran
	}
	if ran := verify(badPassword); ran.status != 2 || !strings.Contains(ran.stderr, "reject the credentials") {
		t.Errorf("with a wrong password: %v", ran)
	}
	if ran := verify(servers.SecurePassword); ran.status != 0 {
		t.Error(ran)
	}
}

func (s secured) refusesMistakes(t *testing.T) {
	good := s.sasl("SCRAM-SHA-512", servers.SecureUser, servers.SecurePassword)
	for name, tc := range map[string]struct {
		env  []string
		want string
	}{
		"wrong SCRAM password": {s.sasl("SCRAM-SHA-512", servers.SecureUser, badPassword), "reject the credentials"},
		"wrong PLAIN password": {s.sasl("PLAIN", servers.SecureUser, badPassword), "reject the credentials"},
		"wrong mechanism":      {s.sasl("SCRAM-SHA-256", servers.SecureUser, servers.SecurePassword), "do not offer this KAFKA_SASL_MECHANISM"},
		"no SASL":              {s.encrypted(s.SASL), "the brokers require SASL"},
		"needless SASL":        {slices.Concat(good, s.mutual(s.Trusted)), "takes no SASL"},
		"no TLS":               {[]string{"KAFKA_BROKERS=" + s.Mutual}, "set KAFKA_TLS=true"},
		"wrong authority":      {slices.Concat(good, []string{"KAFKA_TLS_CA_FILE=" + s.Foreign.CA}), "certificate is not trusted"},
		"wrong name":           {slices.Concat(good, []string{"KAFKA_TLS_SERVER_NAME=other"}), "certificate is not trusted"},
		"no certificate":       {s.encrypted(s.Mutual), "check KAFKA_TLS_CERT"},
		"foreign certificate":  {s.mutual(s.Foreign), "check KAFKA_TLS_CERT"},
		"another's key":        {append(s.mutual(s.Foreign), "KAFKA_TLS_KEY_FILE="+s.Trusted.Key), "does not match"},
	} {
		for command, ran := range map[string]outcome{
			"run":     execute(t, tc.env, "", s.service, "run"),
			"produce": execute(t, tc.env, "", s.service, "produce"),
			"doctor":  runDoctor(t, tc.env, s.source),
		} {
			if s.requireNoSecret(t, ran.String()); ran.status == 0 || !strings.Contains(ran.stderr, tc.want) {
				t.Errorf("%s with %s does not fail with %q: %v", command, name, tc.want, ran)
			}
		}
	}
	// A plaintext port only hangs up on TLS, so a service takes that for an outage.
	if ran := runDoctor(t, s.encrypted(s.Open), s.source); ran.status != 2 || !strings.Contains(ran.stderr, "TLS") {
		t.Errorf("doctor with needless TLS: %v", ran)
	}
}

func (s secured) auditsWithFewRights(t *testing.T) {
	admin := kadm.NewClient(s.openClient(t))
	_, topicErr := admin.CreateTopic(t.Context(), 1, 1, nil, "shown")
	_, aclErr := admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:"+servers.SecureGuest).AllowHosts().
		Topics("shown").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe))
	if err := errors.Join(topicErr, aclErr); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields("--topic shown --output-topic shown-out --group g --profile exactly-once-kafka")
	awaitDiagnosis(t, s.sasl("PLAIN", servers.SecureGuest, servers.SecurePassword), args, 1, false,
		"unsafe replication-factor shown", "unknown min-insync-replicas shown", "unknown unclean-election shown", "unknown topic shown-out",
		"unknown controller-quorum", "unknown replication-factor __consumer_offsets", "unknown replication-factor __transaction_state")
	// No transaction has run here, so this comes from the broker's settings.
	awaitDiagnosis(t, s.mutual(s.Trusted), args, 1, false, "unsafe replication-factor __transaction_state")
}

func (s secured) openClient(t *testing.T) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Open))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}
