package work

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"runtime/pprof"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// Report is what a contestant prints when it has counted every deposit. It
// covers the time from the end of the warm-up.
type Report struct {
	Records int           `json:"records"`
	Elapsed time.Duration `json:"elapsed"`
	CPU     time.Duration `json:"cpu"`
	P99     time.Duration `json:"p99"` // from send to count, if the job has a Rate
}

// Meter counts each deposit once, however often it is handled, so that a repeat
// can never stand in for one that was left out.
type Meter struct {
	Job

	out     io.Writer
	last    int // the count at which the run is over
	origin  time.Time
	seen    []atomic.Uint64
	count   atomic.Int64
	first   chan struct{} // closed by the first deposit
	started chan mark
	// times holds, by amount, when a deposit was sent, and then how long it took.
	times []atomic.Int64
}

type mark struct{ time, cpu time.Duration }

// NewMeter returns a meter that writes its Report to out, as a line of JSON.
func NewMeter(job Job, out io.Writer) *Meter {
	m := &Meter{
		Job: job, out: out, last: job.goal(), origin: time.Now(),
		seen:  make([]atomic.Uint64, job.Records/64+1),
		first: make(chan struct{}), started: make(chan mark, 1),
	}
	if job.Rate > 0 {
		m.times = make([]atomic.Int64, job.Records+1)
	}
	return m
}

// Handle does the work of the deposit with this amount, and counts it.
func (m *Meter) Handle(amount int64) {
	if m.Sleep > 0 {
		time.Sleep(time.Duration(scatter(-amount)) % m.Sleep)
	}
	m.Count(amount)
}

// Count notes that the deposit with this amount is done.
func (m *Meter) Count(amount int64) {
	if bit := uint64(1) << (amount % 64); m.seen[amount/64].Or(bit)&bit != 0 {
		return
	}
	if m.times != nil {
		m.times[amount].Store(int64(time.Since(m.origin)) - m.times[amount].Load())
	}
	n := int(m.count.Add(1))
	if n == 1 {
		close(m.first)
	}
	switch n {
	case m.Warmup:
		m.start()
	case m.last:
		m.finish()
	}
}

// Feed calls send with each deposit, at the job's Rate if it has one. The first
// goes alone, so that connecting and joining a group are over when it is counted.
func (m *Meter) Feed(send func(Deposit)) {
	send(m.Deposit(1))
	<-m.first
	began := time.Now()
	for n := int64(2); n <= int64(m.Records); n++ {
		if m.Rate > 0 {
			time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / time.Duration(m.Rate))))
			m.times[n].Store(int64(time.Since(m.origin)))
		}
		send(m.Deposit(n))
	}
}

// Callers is how many goroutines of FeedConcurrently are at work.
const Callers = 8

// FeedConcurrently is Feed for a store that returns when it is done with a
// deposit, which is then counted.
func (m *Meter) FeedConcurrently(store func(Deposit) error) {
	deposits := make(chan Deposit, Callers)
	defer close(deposits)
	for range Callers {
		go func() {
			for d := range deposits {
				Must(store(d))
				m.Count(d.Amount)
			}
		}()
	}
	m.Feed(func(d Deposit) { deposits <- d })
}

// CountSent counts a deposit by its JSON, which ends with the amount. It spares a
// contestant that only passes bytes on the cost of decoding them.
func (m *Meter) CountSent(value []byte) {
	amount, err := strconv.ParseInt(string(value[bytes.LastIndexByte(value, ':')+1:len(value)-1]), 10, 64)
	Must(err)
	m.Count(amount)
}

func (m *Meter) start() {
	if m.Profile != "" {
		file, err := os.Create(m.Profile)
		Must(err)
		Must(pprof.StartCPUProfile(file))
	}
	m.started <- m.now()
}

func (m *Meter) finish() {
	start, end := <-m.started, m.now()
	pprof.StopCPUProfile()
	report := Report{Records: m.last - m.Warmup, Elapsed: end.time - start.time, CPU: end.cpu - start.cpu}
	if m.times != nil {
		var took []time.Duration
		for n := m.Warmup + 1; n <= m.Records; n++ {
			took = append(took, time.Duration(m.times[n].Load()))
		}
		slices.Sort(took)
		report.P99 = took[(len(took)*99+99)/100-1]
	}
	Must(json.NewEncoder(m.out).Encode(report))
}

func (m *Meter) now() mark {
	var usage syscall.Rusage
	Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return mark{time: time.Since(m.origin), cpu: time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
}
