package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

// lateness returns how long after it was due each handling came, least first.
func lateness(t testing.TB, r *rig.Rig) []time.Duration {
	t.Helper()
	due := map[string]time.Time{}
	for _, record := range r.Read(r.Topic) {
		if record.Attrs.TimestampType() != 1 {
			t.Fatal("topics apply did not make the broker stamp the records")
		}
		due[string(rig.Header(record, "id"))] = record.Timestamp.Add(delay)
	}
	var late []time.Duration
	for _, e := range r.Log().Find(rig.LogHandled) {
		late = append(late, e.Time.Sub(due[e.ID]))
	}
	slices.Sort(late)
	return late
}

func TestDelayedRecordIsNeverEarly(t *testing.T) {
	t.Parallel()
	r := lab.New(t, delayed)
	sent := 0
	// Each wave is still waiting when its instance goes. The wait is longer
	// than the session, and the producer's clock is an hour slow.
	wave := func() {
		for partition := range int32(4) {
			records := rig.Deposits(partition, sent, sent+5)
			for _, record := range records {
				record.Timestamp = time.Now().Add(-time.Hour)
			}
			r.Send(records...)
			sent += len(records)
		}
		time.Sleep(delay / 6)
	}
	// A static member gets its partitions back at once, well before the records are due.
	start := func() *rig.Instance {
		in := r.Start("a", "KAFKA_INSTANCE_ID=a")
		in.AwaitLog(1, rig.LogAssigned)
		return in
	}

	a := start()
	wave()
	a.Kill()
	a = start()
	wave()
	a.Stop()
	start()
	wave()
	r.Start("b").AwaitLog(1, rig.LogAssigned)
	wave()

	r.Verify(atLeastOncePromises...)
	if least := lateness(t, r)[0]; least < 0 {
		t.Errorf("a record was handled %s early", -least)
	}
	if lost := r.Log().Find(rig.LogLost); len(lost) > 0 {
		t.Errorf("waiting cost an instance its membership: %s", lost[0].Line)
	}
}

func BenchmarkDelayLateness(b *testing.B) {
	const records, gap = 500, 37 * time.Millisecond
	r := lab.New(b, project.Project{Name: "delayed-default", Flags: "--profile delayed --delay " + delay.String()})
	a := r.Start("a")
	a.AwaitLog(1, rig.LogAssigned)
	partitions := len(r.Ends(r.Topic))
	sent := 0
	for b.Loop() {
		for range records {
			r.Send(rig.Nth(sent).Record(int32(sent % partitions)))
			sent++
			time.Sleep(gap)
		}
		a.AwaitLog(sent, rig.LogHandled)
	}

	late := lateness(b, r)
	b.ReportMetric(0, "ns/op")
	for unit, percentile := range map[string]int{"min-ms": 0, "p50-ms": 50, "p99-ms": 99} {
		b.ReportMetric(late[len(late)*percentile/100].Seconds()*1000, unit)
	}
}

func BenchmarkDelayMemory(b *testing.B) {
	const chunk, watch = 1000, 15 * time.Second
	for _, waiting := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint("waiting=", waiting), func(b *testing.B) {
			r := lab.New(b, project.Project{Name: "delayed-hour", Flags: "--profile delayed --delay 1h"})
			partitions := len(r.Ends(r.Topic))
			for sent := 0; sent < waiting; sent += chunk {
				records := rig.Deposits(0, sent, sent+chunk)
				for i, record := range records {
					record.Partition = int32(i % partitions)
				}
				r.Send(records...)
			}

			var peak float64
			for b.Loop() {
				a := r.Start("a")
				a.AwaitLog(1, rig.LogAssigned)
				time.Sleep(watch)
				peak = max(peak, float64(a.PeakMemory())/(1<<20))
				a.Stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(peak, "peak-RSS-MiB")
		})
	}
}
