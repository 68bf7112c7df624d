package probe

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Wiring is the project's side of a probe.
type Wiring struct {
	ShutdownTimeout time.Duration
	// ApplyTopics creates the service's topics, with a client that has options.
	ApplyTopics func(ctx context.Context, replicas int, options func() []kgo.Opt) error
	// ApplySchemas is nil without a schema registry, and Migrate without a SQL database.
	ApplySchemas      func(context.Context) error
	Migrate           func(context.Context) error
	Open              func(ctx context.Context, p *Probe, options func() []kgo.Opt) (Service, error)
	Permanent, Outage func(error) error
	RetryAfter        func(error, time.Duration) error
}

// Service is the wiring, opened. Run and Send are nil where it has none.
type Service struct {
	Run   func(context.Context) error
	Send  func(context.Context, Command)
	Close func(context.Context) error
}

// Probe is one instance.
type Probe struct {
	wiring Wiring
	topics Topics
	notes  *notes
	cues   *cues
	tap    *tap
	runs   atomic.Uint64
}

// SetUpFlag makes a probe create its topics, with that many replicas, and its
// tables, and then exit.
const SetUpFlag = "set-up"

// MaxUnsent is how many events kgen may have given a probe without hearing what
// became of them.
const MaxUnsent = 2000

// Main runs a probe and exits. err is that of reading the configuration.
func Main(w Wiring, err error) {
	replicas := flag.Int(SetUpFlag, 0, "create topics with this many `replicas`, and tables")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	if err == nil && *replicas > 0 {
		err = setUp(ctx, w, *replicas)
	} else if err == nil {
		err = serve(ctx, w)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, w Wiring) error {
	dial, err := learnDialer(w)
	if err != nil {
		return err
	}
	p := &Probe{wiring: w, notes: newNotes(os.Stdout), cues: newCues()}
	if p.topics, err = readTopics(TopicsVariable); err != nil {
		return err
	}
	p.tap = newTap(dial, p.notes, p.cues, p.topics)
	if p.tap.witness.queues, err = readTopics(QueuesVariable); err != nil {
		return err
	}
	sends := make(chan Command, MaxUnsent)
	go func() {
		p.obey(os.Stdin, sends)
		os.Exit(1) // kgen has gone, and nothing else would end this process
	}()

	service, err := w.Open(ctx, p, p.tap.options)
	if err != nil {
		return err
	}
	p.notes.write(Note{Step: Ready})

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	closing, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(w.ShutdownTimeout*9/10, giveUp) })

	var sending sync.WaitGroup
	sending.Go(func() {
		for {
			select {
			case c := <-sends:
				service.Send(ctx, c)
			case <-ctx.Done():
				return
			}
		}
	})
	if service.Run != nil {
		err = service.Run(ctx)
		stop()
	}
	<-ctx.Done()
	err = errors.Join(err, service.Close(closing))
	sending.Wait()
	return err
}

// obey follows commands until their end.
func (p *Probe) obey(in io.Reader, sends chan<- Command) {
	for commands := json.NewDecoder(in); ; {
		var c Command
		if commands.Decode(&c) != nil {
			return
		}
		switch c.Do {
		case Send:
			sends <- c
		case Release:
			p.cues.release()
		case Cut:
			p.tap.cut()
		case Isolate:
			p.cues.arm(c)
			p.tap.cut()
		default:
			p.cues.arm(c)
		}
	}
}
