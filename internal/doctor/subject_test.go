package doctor

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/rig/memregistry"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/profiles"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/schemas"
	"github.com/kgen/kgen/specs"
)

func TestOnlyLevelsThatProtectTheServiceAreOKAndEachFixIsOne(t *testing.T) {
	levels := strings.Fields("NONE BACKWARD BACKWARD_TRANSITIVE FORWARD FORWARD_TRANSITIVE FULL FULL_TRANSITIVE")
	for _, c := range []struct {
		subject
		ok []string
	}{
		{subject{language: specs.CodecAvro, read: true}, []string{"FULL_TRANSITIVE"}},
		{subject{language: specs.CodecProtobuf, read: true}, []string{"BACKWARD_TRANSITIVE", "FULL_TRANSITIVE"}},
		{subject{language: specs.CodecAvro, written: true}, levels[1:]},
	} {
		for _, c.level = range levels {
			f := c.judgeLevel("http://registry")
			cures := slices.ContainsFunc(c.ok, func(level string) bool { return strings.Contains(f.Fix, `"`+level+`"`) })
			if ok := slices.Contains(c.ok, c.level); ok != (f.Status == audit.OK) || !ok && (!cures || f.Risk == "") {
				t.Errorf("%+v: %+v", c.subject, f)
			}
		}
	}
}

func TestRegistryIsAuditedUnderTheDeploymentsNames(t *testing.T) {
	spec, err := profiles.Builtin().Preview(questions.Answers{"semantics": "at-least-once", "role": "processor", "codec": "avro", "topic": "in", "output-topic": "out"})
	if err != nil {
		t.Fatal(err)
	}
	order := specs.Type{Type: schemas.Type{Name: "Order"}, Language: specs.CodecAvro}
	spec.Schemas = &specs.Schemas{Topics: map[string]specs.TopicTypes{"in": {Values: []specs.Type{order}, Key: &order}, "out": {Values: []specs.Type{order}}}}
	p := Patient{Spec: spec, Generated: true, Deployment: Deployment{Inputs: []string{"eu"}, Outputs: []string{"out"}}}

	server, err := memregistry.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	server.Fake.SeedSchema("eu-value", 1, 1, sr.Schema{Schema: `"string"`})
	if err := server.Fake.SetCompat("eu-value", sr.CompatFullTransitive); err != nil {
		t.Fatal(err)
	}
	expect := func(url string, want ...string) (fixes string) {
		t.Helper()
		var got []string
		for _, f := range p.auditRegistry(t.Context(), service.Config{SchemaRegistryURL: url}) {
			got = append(got, strings.TrimSpace(string(f.Status)+" "+f.Check+" "+f.Topic))
			fixes += f.Fix + "\n"
			if strings.Contains(f.Found+f.Fix, "hunter2") {
				t.Errorf("the password is in %+v", f)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("at %q: got %q, want %q", url, got, want)
		}
		return fixes
	}
	url := strings.Replace(server.URL(), "//", "//user:hunter2@", 1)
	audited := []string{"ok subject eu", "ok compatibility eu", "warning subject eu", "warning compatibility eu", "unsafe subject out", "ok compatibility out", "ok registry"}
	expect(url, audited...)
	if fixes := expect(url+"/wrong/path,"+url, append([]string{"warning registry"}, audited...)...); !strings.Contains(fixes, server.URL()+"/config/eu-key") {
		t.Errorf("no fix names the URL that answers:\n%s", fixes)
	}
	expect("", "unknown registry")
	expect(url+"/wrong/path", "unknown registry")
	server.Fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, "hunter2 is wrong", http.StatusUnauthorized)
		return true
	})
	if fix := expect(url, "unknown registry"); !strings.Contains(fix, "SCHEMA_REGISTRY_PASSWORD") {
		t.Errorf("the fix for refused credentials is %q", fix)
	}
	server.Stop()
	expect(url, "unknown registry")
}
