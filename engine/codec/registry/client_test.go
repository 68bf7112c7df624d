package registry_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgen/kgen/engine/codec/registry"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestAnswerThatIsNotARegistrysIsAnOutage(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{500, `{"error_code":50001,"message":"store"}`, `is unavailable (HTTP 500, "store")`},
		{429, "", "is unavailable (HTTP 429)"},
		{401, `{"error_code":401,"message":"hunter2 is wrong"}`, `refuses the credentials (HTTP 401, "xxxxx is wrong")`},
		{403, `{"error_code":40403}`, "refuses the credentials"},
		{404, "<html>hunter2</html>", "does not answer as a registry does (HTTP 404): check SCHEMA_REGISTRY_URL"},
		{404, `{"error_code":404,"message":"HTTP 404 Not Found"}`, "does not answer as a registry does"},
		{200, "<html>Sign in</html>", "does not answer as a registry does"},
		{200, "{}", "holds no schema"},
	} {
		f, logged := withoutBroker(t), new(brokertest.Log)
		f.cfg.SchemaRegistryURL, f.cfg.Log = strings.Replace(f.registry.URL(), "//", "//me:hunter2@", 1), slog.New(slog.NewTextHandler(logged, nil))
		f.registry.Fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
			return true
		})
		err := f.d.ApplySchemas(t.Context(), f.cfg, io.Discard)
		if wantText(t, err, c.want); !consumer.IsOutage(err) || strings.Contains(err.Error(), "hunter2") || fmt.Sprint(logged) != "" {
			t.Errorf("%d %s gave %v, and the log %s", c.status, c.body, err, logged)
		}
	}
}

func TestNextURLIsTriedWithItsPath(t *testing.T) {
	t.Parallel()
	f, down := withoutBroker(t), withoutBroker(t)
	down.registry.Fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	server := httptest.NewServer(http.StripPrefix("/apis/v6", f.registry.Fake.Handler()))
	defer server.Close()
	f.cfg.SchemaRegistryURL = down.registry.URL() + ", " + server.URL + "/apis/v6/"
	if f.apply(); !f.registry.Fake.SubjectExists("in-value") {
		t.Error("nothing was registered")
	}
}

func TestCredentialsAndCertificatesComeFromTheEnvironment(t *testing.T) {
	f := withoutBroker(t)
	var authorization brokertest.List[string]
	f.registry.Fake.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		authorization.Add(r.Header.Get("Authorization"))
		return false
	})
	server := httptest.NewUnstartedServer(f.registry.Fake.Handler())
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	f.must(err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	tokenFile := filepath.Join(t.TempDir(), "token")
	f.must(os.WriteFile(tokenFile, []byte("s3cret\r\n"), 0o600))

	check := func(pairs ...string) error {
		for i := 0; i < len(pairs); i += 2 {
			t.Setenv("SCHEMA_REGISTRY_"+pairs[i], pairs[i+1])
		}
		f.cfg, err = f.d.ConfigFromEnv()
		f.must(err)
		f.cfg.Log = slog.New(slog.DiscardHandler)
		return f.d.CheckSchemas(t.Context(), f.cfg, io.Discard)
	}
	wantText(t, check("URL", server.URL), "is not trusted", "SCHEMA_REGISTRY_TLS_CA")
	if err := check("TLS_CA", certificate); !consumer.IsOutage(err) {
		t.Errorf("without a client certificate, the check gave %v", err)
	}
	f.must(check("TLS_CERT", certificate, "TLS_KEY", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), "TOKEN_FILE", tokenFile))
	f.must(check("TOKEN_FILE", "", "USERNAME", "me", "PASSWORD", "pw"))
	tool, err := registry.NewClient(f.cfg)
	f.must(err)
	_, err = tool.Subjects(t.Context())
	f.must(err)
	if got := strings.Join(authorization.All(), ","); got != "Bearer s3cret,Basic bWU6cHc=,Basic bWU6cHc=" {
		t.Errorf("the registry was sent %s", got)
	}
}

func TestWrongSettingIsNamedAndNotRepeated(t *testing.T) {
	t.Parallel()
	f := withoutBroker(t)
	for want, change := range map[string]func(*service.Config){
		"URL: required":            func(c *service.Config) { c.SchemaRegistryURL = "" },
		"each with http://":        func(c *service.Config) { c.SchemaRegistryURL = "me:hunter2@localhost:8081" },
		"URL: want a URL":          func(c *service.Config) { c.SchemaRegistryURL = "http://localhost:12/hunter2@localhost" },
		"would not be used":        func(c *service.Config) { c.SchemaRegistryTLS = &tls.Config{} },
		"USERNAME: not set":        func(c *service.Config) { c.SchemaRegistryPassword = "hunter2" },
		"PASSWORD: not set":        func(c *service.Config) { c.SchemaRegistryUsername = "me" },
		"TOKEN: want the token":    func(c *service.Config) { c.SchemaRegistryToken = "Bearer hunter2" },
		"TOKEN: set either it or ": func(c *service.Config) { c.SchemaRegistryToken, c.SchemaRegistryUsername = "hunter2", "me" },
	} {
		cfg := f.cfg
		change(&cfg)
		for _, err := range []error{cfg.Validate(), f.d.CheckSchemas(t.Context(), cfg, io.Discard)} {
			if wantText(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("the error repeats the secret: %v", err)
			}
		}
	}
}
