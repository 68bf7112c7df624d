package events

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/verify/cluster"
	"github.com/kgen/kgen/internal/verify/events/hook"
	"github.com/kgen/kgen/specs"
)

func TestWithholdsOnlyTheServicesVariables(t *testing.T) {
	kept := []string{"DATABASE_URL_REPLICA=a", "REDIS_URL_CACHE=a", "PGDATABASE=a"}
	withheld := []string{"DATABASE_URL=a", "REDIS_URL_FILE=a", "KAFKA_TOPIC=a"}
	l := lab{Subject: &Subject{}, Options: Options{Env: slices.Concat(kept, withheld)}}
	env := l.environment(site{broker: &cluster.Cluster{}}, hook.Plan{})
	for _, entry := range l.Env {
		if slices.Contains(env, entry) != slices.Contains(kept, entry) {
			t.Errorf("%s: got %q", entry, env)
		}
	}
}

func TestRefusesADatabaseThatItCannotReplace(t *testing.T) {
	for _, entry := range []string{"DATABASE_URL=host=localhost dbname=test", "DATABASE_URL_FILE=url.txt"} {
		l := lab{Subject: &Subject{spec: specs.Spec{Dedupe: specs.NoStore, Outbox: specs.NoStore}, work: t.TempDir()}, Options: Options{Env: []string{entry}}}
		if err := l.prepare(t.Context()); err == nil || !strings.Contains(err.Error(), "begins with postgres://") {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}

func TestNamesATypeThatAFaultMissed(t *testing.T) {
	l := lab{Subject: &Subject{}, places: []hook.Place{{Topic: "orders"}, {Topic: "orders", Offset: 1}}}
	r := &run{script: script{name: kills}, calls: [][]hook.Call{
		{{Places: l.places[:1], IDs: []string{"a"}, Type: "Placed", Fault: hook.Kill}},
		{{Places: l.places[1:], IDs: []string{"b"}, Type: "Paid"}},
	}}
	if got := l.spared(r, r); !slices.Equal(got, []string{"orders Paid"}) {
		t.Errorf("got %q", got)
	}
}
