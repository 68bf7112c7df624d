package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kgen/kgen/engine/service"
)

// tick is the length of every wait that the hook shortens.
const tick = 4 * time.Millisecond

var (
	plan    Plan
	scratch service.Config

	noting sync.Mutex
	notes  *json.Encoder
)

// Start reads the plan. It runs before any of the team's code that uses the service.
func Start() {
	var file *os.File
	err := json.Unmarshal([]byte(os.Getenv(PlanVariable)), &plan)
	if err == nil {
		file, err = os.OpenFile(plan.Notes, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	if err == nil {
		err = os.Chdir(plan.Dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "this build is only for kgen verify --events:", err)
		os.Exit(1)
	}
	notes = json.NewEncoder(file)
	os.Args, os.Stdout = append(os.Args[:1:1], plan.Commands[0]...), os.Stderr
	if plan.Commands[0][0] == "run" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1) // kgen has gone, and nothing else would end this process
		}()
	}
}

// ReadScratch reads the service's settings from the plan's variables alone. The environment will
// not do, as the team's code may load the real addresses into it, even in an init function.
func ReadScratch(fromEnv func() (service.Config, error)) {
	teams := os.Environ()
	os.Clearenv()
	setAll(plan.Variables)
	scratch, _ = fromEnv() // each command reports any error
	setAll(teams)
	setAll(plan.Variables)
}

func setAll(variables []string) {
	for _, entry := range variables {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // it fails only for what no environment can hold
	}
}

// Main runs the plan's commands, and returns the exit status of the first that fails.
func Main(run func(args []string) int) int {
	for _, args := range plan.Commands {
		setAll(plan.Variables)
		if status := run(args); status != 0 {
			return status
		}
	}
	return 0
}

func note(n Note) {
	noting.Lock()
	defer noting.Unlock()
	n.Time = time.Now()
	_ = notes.Encode(n) // without its notes, kgen reports the service as stuck
}

// Quicken takes the waits out of a definition, and gives each topic one partition.
func Quicken(d *service.Definition) {
	d.Topics.Partitions, d.Topics.Retention = 1, nil
	c := &d.Consumer
	c.CommitInterval, c.BatchWait, c.RetryBackoff, c.RetryBackoffMax, c.RateLimit = tick, tick, tick, 25*tick, 0
	c.Delay, d.Retries.BackoffMax = min(c.Delay, tick), c.RetryBackoffMax
	// With one worker, the records of different keys run in the order of their offsets.
	c.Workers = 1
	d.Dedupe.Lease = 2 * time.Second
	// Without a group, a new process need not wait for a killed one to time out.
	if c.Balancer = service.BalancerManual; d.Guarantee == service.AtMostOnce {
		c.Balancer = service.BalancerCooperativeSticky
	}
}

// Confine returns the scratch settings, with those of the team's that lead to no server.
// It also sets the plan's variables again, for the handler's own connections.
func Confine(teams service.Config) service.Config {
	setAll(plan.Variables)
	cfg := scratch
	cfg.Brokers, cfg.Topics = slices.Clone(cfg.Brokers), maps.Clone(cfg.Topics)
	cfg.Middleware, cfg.Log, cfg.Partition = teams.Middleware, teams.Log, teams.Partition
	cfg.Formats, cfg.DatabaseConnections = teams.Formats, teams.DatabaseConnections
	return cfg
}

// Intercept puts the faults around the team's middleware.
func Intercept(cfg service.Config) service.Config {
	cfg.Middleware = append([]service.Middleware{around}, cfg.Middleware...)
	return cfg
}

// Watch notes each change in a service's progress. It returns its arguments.
func Watch(s *service.Service, err error) (*service.Service, error) {
	if err != nil {
		return s, err
	}
	go func() {
		var last []Progress
		for range time.Tick(tick) {
			if now := progress(s); !slices.Equal(now, last) {
				note(Note{Progress: now})
				last = now
			}
		}
	}()
	return s, nil
}

func progress(s *service.Service) (all []Progress) {
	for _, in := range s.Inputs() {
		for _, p := range in.Partitions {
			now := Progress{Topic: in.Topic, Committed: p.Committed, Busy: p.Oldest != nil || p.Waiting != nil && p.Waiting.Records > 0}
			if p.Oldest != nil {
				now.Failures, now.Error = p.Oldest.Failures, p.Oldest.Error
			}
			all = append(all, now)
		}
	}
	return all
}
