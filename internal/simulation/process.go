package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/internal/verify/history"
)

// stopLimit is how long a stop may take. A process that takes twice as long is killed.
const stopLimit = shutdownTimeout + 2*time.Second

var errDead = errors.New("the process has ended")

// A process is one life of an instance. Its goroutines cannot be destroyed. So its end cuts
// it off from the brokers, the store and the history at one instant, and they then wind
// down with no effect on anything.
type process struct {
	w *world
	// life ends with the process, and running when it is also told to stop.
	life, running context.Context
	die, sigterm  context.CancelFunc
	toSend        chan []*scripted

	// The world's lock guards the rest.
	history.Process
	downtime time.Duration // before the next life
	doomed   bool          // a fault is about to end it
	awake    chan struct{} // nil unless it is paused
	held     int           // operations that a pause has held up
	worked   bool          // it has committed an offset
	damaging bool          // its lists of finished records are altered
	damaged  bool
	cutOff   window
	noStore  window
	links    map[*link]bool
}

// start returns nil if the run is ending.
func (w *world) start(instance string) *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ending {
		return nil
	}
	lives := 1
	for _, p := range w.processes {
		if p.Instance == instance {
			lives++
		}
	}
	p := &process{w: w, downtime: time.Second, links: map[*link]bool{}, toSend: make(chan []*scripted, len(w.events))}
	p.Process = history.Process{Name: fmt.Sprint(instance, lives), Instance: instance, Started: time.Now()}
	p.life, p.die = context.WithCancel(context.Background())
	p.running, p.sigterm = context.WithCancel(consumer.InProcess(p.life, new(consumer.Process)))
	w.processes = append(w.processes, p)
	w.say("%s starts", p.Name)
	go func() {
		err := p.run()
		p.locked(func() {
			if err != nil {
				p.Log = err.Error()
			}
			w.say("%s exits, with the error %v", p.Name, err)
			p.end()
		})
	}()
	return p
}

// supervise starts an instance again whenever it ends.
func (w *world) supervise(p *process) {
	for ; p != nil; p = w.start(p.Instance) {
		<-p.life.Done()
		time.Sleep(p.downtime) // which no longer changes
	}
}

// run is the service's main function.
func (p *process) run() error {
	d := p.w.Service.definition()
	cfg := d.DefaultConfig()
	cfg.Brokers, cfg.TransactionalID, cfg.DatabaseURL = p.w.cluster.ListenAddrs(), d.Name+"-"+p.Instance, "sqlite:simulated"
	cfg.RebalanceTimeout, cfg.DatabaseConnections = sessionTimeout+shutdownTimeout, 4
	cfg.ClientOptions = func() []kgo.Opt { return []kgo.Opt{kgo.Dialer(p.dial), kgo.DisableClientMetrics()} }
	cfg.Log = slog.New(slog.NewTextHandler(p, &slog.HandlerOptions{ReplaceAttr: withoutTime}))

	closing, closed := client.Outlive(p.running, shutdownTimeout)
	defer closed()
	app, err := p.open(d, cfg)
	if err != nil {
		return err
	}
	defer client.Beside(p.running, app.send)() // after Close, which ends a send that is under way
	err = app.Run(p.running)
	p.sigterm()
	return errors.Join(err, app.Close(closing))
}

func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}

// Write takes a line of the process's log.
func (p *process) Write(line []byte) (int, error) {
	p.locked(func() { p.w.say("%s: %s", p.Name, strings.TrimSpace(string(line))) })
	return len(line), nil
}

// locked calls do with the world's lock, unless the process has ended. It reports which.
func (p *process) locked(do func()) (alive bool) {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	if alive = p.Ended.IsZero(); alive {
		do()
	}
	return alive
}

// proceed waits out any pause. It fails if the process has ended, or ctx does meanwhile.
func (p *process) proceed(ctx context.Context) error {
	for {
		var awake chan struct{}
		if !p.locked(func() {
			if awake = p.awake; awake != nil {
				p.held++
			}
		}) {
			return errDead
		}
		if awake == nil {
			return nil
		}
		select {
		case <-awake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// The callers of the following methods hold the world's lock.

// undisturbed reports whether the process runs, and is neither paused nor on its way out.
func (p *process) undisturbed() bool {
	return p.Ended.IsZero() && p.Stopped.IsZero() && p.awake == nil && !p.doomed
}

func (p *process) end() {
	p.resume()
	p.Ended = time.Now()
	p.hangUp()
	p.die()
}

func (p *process) kill() {
	p.w.say("%s is killed", p.Name)
	p.Killed = true
	p.end()
}

func (p *process) stop() {
	if !p.Ended.IsZero() || !p.Stopped.IsZero() {
		return
	}
	p.w.say("%s gets SIGTERM", p.Name)
	p.resume()
	p.Stopped = time.Now()
	p.sigterm()
	time.AfterFunc(2*stopLimit, func() { p.locked(p.kill) })
}

func (p *process) pause() {
	p.w.say("%s is paused", p.Name)
	p.awake = make(chan struct{})
	p.Pauses = append(p.Pauses, history.Span{From: time.Now(), To: time.Now().Add(time.Hour)})
}

func (p *process) resume() {
	if p.awake != nil {
		p.w.say("%s wakes", p.Name)
		close(p.awake)
		p.awake, p.Pauses[len(p.Pauses)-1].To = nil, time.Now()
	}
}

// hangUp closes the process's connections to the brokers.
func (p *process) hangUp() {
	for l := range p.links {
		l.drop()
	}
	clear(p.links)
}
