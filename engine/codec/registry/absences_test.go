package registry

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/rig/memregistry"
	"github.com/kgen/kgen/engine/service"
)

func TestMoreUnknownIDsThanTheCacheHoldsAllSettle(t *testing.T) {
	t.Parallel()
	r, err := memregistry.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	const text = `"string"`
	r.Fake.SeedSchema("in-value", 1, 1, sr.Schema{Schema: text})

	var cfg service.Config
	cfg.SchemaRegistryURL, cfg.Log = r.URL(), slog.New(slog.DiscardHandler)
	s := newSource(t.Context(), newClient(cfg, ""), &side{what: "value"}, refetchAfter)
	defer s.client.close()
	s.witness.Store(&witness{schemaID{number: 1}, text})

	for _, wantSettled := range []bool{false, true} {
		for i := range int32(maxEntries + 1) {
			got := s.get(t.Context(), schemaID{number: 2 + i}, time.Minute)
			if unusable, answered := errors.AsType[unusableError](got.err); !answered || unusable.settled != wantSettled {
				t.Fatalf("%v: settled is %t, want %t", got.err, unusable.settled, wantSettled)
			}
		}
		time.Sleep(refetchAfter)
	}
}

func TestAbsencesAreBounded(t *testing.T) {
	a := absences{since: make(map[schemaID]time.Time)}
	for i := range int32(maxAbsences + 10) {
		a.note(schemaID{number: i})
	}
	if len(a.since) != maxAbsences {
		t.Errorf("%d ids are held", len(a.since))
	}
}
