package audit

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kgen/kgen/engine/client"
)

const (
	watchInterval = 10 * time.Minute
	watchRetry    = 5 * time.Second
)

// Watch audits a running service's cluster. What it finds never stops the
// service: that would turn a risk into an outage.
type Watch struct {
	Client client.Config
	Needs  []Need

	latest atomic.Pointer[Report]
}

// Run audits as soon as a broker answers and then at intervals, until ctx ends.
// Each time, it warns of whatever is unsafe.
func (w *Watch) Run(ctx context.Context) {
	for {
		pause := watchRetry
		if report, err := Run(ctx, w.Client, w.Needs...); err == nil {
			pause = watchInterval
			w.log(report, w.latest.Swap(&report))
		}
		if !client.Sleep(ctx, pause) {
			return
		}
	}
}

func (w *Watch) log(report Report, before *Report) {
	report = report.Causes()
	for _, f := range report.With(Unsafe) {
		w.Client.Log.Warn("UNSAFE: the guarantee does not hold on this cluster",
			"check", f.Check, "topic", f.Topic, "found", f.Found, "risk", f.Risk, "fix", f.Fix)
	}
	if before == nil || before.Verdict != report.Verdict {
		w.Client.Log.Info("cluster checked", "verdict", report.Verdict, "unsafe", len(report.With(Unsafe)),
			"unknown", len(report.With(Unknown)), "warnings", len(report.With(Warning)), "details", w.Client.Name+" topics check")
	}
}

// Latest returns the last report, or nil before the first.
func (w *Watch) Latest() *Report { return w.latest.Load() }
