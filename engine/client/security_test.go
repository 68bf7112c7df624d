package client_test

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/internal/brokertest"
)

const secret = "open sesame "

// reader sets variables, given as KEY=VALUE without their prefix.
func reader(t *testing.T, vars ...string) *env.Reader {
	for _, pair := range vars {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv("TEST_KAFKA_"+name, value)
	}
	return &env.Reader{Prefix: "TEST_"}
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBadSecurityIsNamedWithoutItsSecret(t *testing.T) {
	for name, tc := range map[string]struct{ vars, want []string }{
		"half of SASL":      {[]string{"SASL_PASSWORD=" + secret}, []string{"SASL_USERNAME: not set", "SASL_MECHANISM: want PLAIN"}},
		"swapped variables": {[]string{"SASL_MECHANISM=" + secret, "SASL_USERNAME=u"}, []string{"SASL_PASSWORD: not set", "SASL_MECHANISM: want"}},
		"PLAIN in clear":    {[]string{"SASL_MECHANISM=plain", "SASL_USERNAME=u", "SASL_PASSWORD=" + secret}, []string{"TLS: set it to true"}},
		"both forms":        {[]string{"TLS_CA=" + secret, "TLS_CA_FILE=ca.pem"}, []string{"TLS_CA: set either it or TEST_KAFKA_TLS_CA_FILE"}},
		"secret as a path":  {[]string{"TLS_KEY_FILE=" + secret}, []string{"TLS_KEY_FILE: cannot use the file", "TLS_CERT: not set"}},
		"empty file":        {[]string{"TLS_CERT_FILE=" + file(t, "\n")}, []string{"TLS_CERT_FILE: cannot use the file that it names: it is empty", "TLS_KEY: not set"}},
		"not PEM":           {[]string{"TLS_CA=" + secret, "TLS_CERT=" + secret, "TLS_KEY=" + secret}, []string{"TLS_CA: want certificates", "TLS_CERT: want a certificate"}},
		"encrypted key":     {[]string{"TLS_CERT=" + secret, "TLS_KEY=-----BEGIN ENCRYPTED PRIVATE KEY-----" + secret}, []string{"TLS_KEY: the key is encrypted"}},
		"TLS on and off":    {[]string{"TLS=false", "TLS_SERVER_NAME=kafka"}, []string{`TLS="false": other TEST_KAFKA_TLS_ variables`}},
		"not a boolean":     {[]string{"TLS=please"}, []string{`TLS="please": want true or false`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := reader(t, tc.vars...)
			client.Security(r)
			if r.Err() == nil {
				t.Fatal("no error")
			}
			got := r.Err().Error()
			for _, want := range tc.want {
				if !strings.Contains(got, "TEST_KAFKA_"+want) {
					t.Errorf("want %q in:\n%s", want, got)
				}
			}
			if strings.Contains(got, "sesame") || strings.Count(got, "\n")+1 != len(tc.want) {
				t.Errorf("the error says too much:\n%s", got)
			}
		})
	}
}

func TestEachMechanismLogsInWithAPasswordFromAFile(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			b := brokertest.Start(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "teller", secret))
			r := reader(t, "TLS=false", "SASL_MECHANISM="+mechanism, "SASL_USERNAME=teller", "SASL_PASSWORD_FILE="+file(t, secret+"\r\n"))
			cfg := b.Config()
			cfg.Security = client.Security(r)
			cl, err := cfg.New()
			if err := errors.Join(r.Err(), err); err != nil {
				t.Fatal(err)
			}
			defer cl.Close()
			if err := cfg.Reach(t.Context(), cl); err != nil {
				t.Error(err)
			}
		})
	}
}

// A proxy in front of dead brokers accepts a connection, and drops it.
func TestHangingUpIsAnOutageAndNoRefusal(t *testing.T) {
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	go func() {
		for conn, err := proxy.Accept(); err == nil; conn, err = proxy.Accept() {
			conn.Close()
		}
	}()
	for _, encrypted := range []string{"TLS=false", "TLS=true"} {
		cfg := client.Config{Brokers: []string{proxy.Addr().String()}, Security: client.Security(reader(t, encrypted)), Log: slog.New(slog.DiscardHandler)}
		if err := cfg.CheckAccess(t.Context()); err != nil {
			t.Errorf("with %s: %v", encrypted, err)
		}
	}
}
