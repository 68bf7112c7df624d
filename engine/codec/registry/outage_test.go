package registry_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/codec/registry"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/internal/brokertest"
)

// awaitFailures waits until the oldest record has failed n tries, and last with that text.
func (f *fixture) awaitFailures(svc *service.Service, n int, text string) {
	f.t.Helper()
	brokertest.Eventually(f.t, "a record that waits with "+text, func() bool {
		oldest := svc.Status(f.t.Context()).Consumer.Oldest
		return oldest != nil && oldest.Failures >= n && strings.Contains(oldest.Error, text)
	})
}

func get(svc *service.Service, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	svc.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer
}

func TestOutageHoldsUpOnlyNewSchemasAndMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]func(*fixture) chain{
		"record": (*fixture).noting,
		"batch":  func(f *fixture) chain { return notingIDs[order](f, "") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t)
			old, next := f.register("in-value", orderSchema), f.register("in-value", toy{Type: "shop.Order"})
			svc, _ := f.run(routes{"in": handler(f)})
			f.Produce("in", item(old, "a"))
			f.awaitHandled("a")

			f.registry.Stop()
			if status := svc.Status(t.Context()); !status.Ready || status.Registry.Up {
				t.Errorf("with nothing waiting, ready is %t and the registry %+v", status.Ready, status.Registry)
			}
			f.Produce("in", item(next, "b"), item(old, "c"))
			f.awaitHandled("a", "c")
			f.awaitFailures(svc, 3, "cannot be reached")
			f.AwaitLog("the schema registry is unavailable")
			wantText(t, get(svc, "/readyz").Body, "the schema registry at "+f.registry.URL())

			f.must(f.registry.Resume())
			f.AwaitCommit("g", "in", 0, 3)
			if f.awaitHandled("a", "b", "c"); len(f.letters()) > 0 || get(svc, "/readyz").Code != http.StatusOK {
				t.Errorf("readiness is %q, and the dead letters are %s", get(svc, "/readyz").Body, f.listing())
			}
			wantText(t, get(svc, "/metrics").Body, "schema_registry_up{")
		})
	}
}

func TestSlowLookupIsMadeOnceAndLeavesTheWorkersFree(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	quick, slow := f.register("in-value", orderSchema), f.register("in-value", toy{Type: "shop.Order"})
	var fetches atomic.Int32
	release := make(chan struct{})
	f.registry.Fake.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == fmt.Sprint("/schemas/ids/", slow) {
			fetches.Add(1)
			<-release
		}
		return false
	})
	for i := range 20 {
		f.Produce("in", item(slow, fmt.Sprint(i)))
	}
	f.Produce("in", item(quick, "quick"))
	f.run(routes{"in": f.noting()})
	f.awaitHandled("quick")
	close(release)
	if f.AwaitCommit("g", "in", 0, 21); fetches.Load() != 1 || f.handled.Len() != 21 {
		t.Errorf("%d fetches served %d records", fetches.Load(), f.handled.Len())
	}
}

func TestStopDuringAFetchLeavesTheRecordToTheNextOwner(t *testing.T) {
	t.Parallel()
	f := setUp(t)
	f.Produce("in", item(f.register("in-value", orderSchema), "a"))
	var fetches atomic.Int32
	cancelled := make(chan struct{})
	f.registry.Fake.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/schemas/") && fetches.Add(1) == 1 {
			<-r.Context().Done()
			close(cancelled)
		}
		return false
	})
	svc, stop := f.run(routes{"in": f.noting()})
	brokertest.Eventually(t, "the fetch", func() bool { return fetches.Load() > 0 })
	f.must(errors.Join(stop(), svc.Close(t.Context())))
	<-cancelled

	f.run(routes{"in": f.noting()})
	if f.awaitHandled("a"); len(f.letters()) > 0 {
		t.Errorf("the dead letters are %s", f.listing())
	}
}

func TestAtMostOnceLosesNothingToAnOutageEvenAcrossARestart(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) {
		d.Guarantee, d.Order, d.Registry = service.AtMostOnce, service.OrderPartition, &registry.Registry{}
	})
	id := f.register("in-value", orderSchema)
	f.registry.Stop()
	f.Produce("in", item(id, "a"), item(99, "foreign"), item(id, "b"))
	_, stop := f.run(routes{"in": f.noting()})
	f.AwaitLog("the schema registry is unavailable")
	f.must(stop())

	f.must(f.registry.Resume())
	f.run(routes{"in": f.noting()})
	f.awaitHandled("a", "b")
	f.Produce("in", item(99, "c"), item(99, "d"), item(99, "e"), item(99, "f"))
	f.AwaitLog("record failed and is skipped", `"offset":6`, `"error":"the value names schema 99`) // and not that it waits
}

func TestAtMostOnceSaysThatItWaitsForARegistryWithoutItsSchemas(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) { d.Guarantee, d.Registry = service.AtMostOnce, &registry.Registry{} })
	f.Produce("in", item(7, "a"))
	svc, _ := f.run(routes{"in": f.noting()})
	f.AwaitLog("the schema registry lacks the topic's schemas")
	wantText(t, get(svc, "/readyz").Body, "it has no subject in-value either")
	wantText(t, svc.Status(t.Context()).Registry.Error, "or restore it")

	f.registry.Fake.SeedSchema("in-value", 1, 7, sr.Schema{Schema: orderSchema.text()})
	f.awaitHandled("a")
	if status := svc.Status(t.Context()); !status.Ready || !status.Registry.Up {
		t.Errorf("ready is %t, and the registry %+v", status.Ready, status.Registry)
	}
}

func TestWriterWaitsForTheRegistryOnlyAsItOpens(t *testing.T) {
	t.Parallel()
	f := setUp(t, func(d *service.Definition) { d.Role = service.RoleProducer })
	_, err := service.OpenProducer(t.Context(), f.d, f.cfg)
	if wantText(t, err, "not registered under the subject in-value: run `s schemas apply`"); f.registry.Fake.SubjectExists("in-value") {
		t.Error("opening has registered the schema")
	}

	f.apply()
	f.registry.Stop()
	opened := make(chan error)
	var svc *service.Service
	go func() {
		var err error
		svc, err = service.OpenProducer(t.Context(), f.d, f.cfg)
		opened <- err
	}()
	f.AwaitLog("waiting for the schema registry")
	f.must(f.registry.Resume())
	f.must(<-opened)

	f.registry.Stop()
	_, err = svc.Producer().Send(t.Context(), event.Event{Data: order{Item: "a"}})
	f.must(errors.Join(err, svc.Close(t.Context())))

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.d.NewProducer(ended, f.cfg); !errors.Is(err, context.Canceled) {
		t.Errorf("NewProducer gave %v", err)
	}
}
