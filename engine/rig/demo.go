package rig

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/cli"
	"github.com/kgen/kgen/engine/consumer"
	"github.com/kgen/kgen/engine/rig/membroker"
	"github.com/kgen/kgen/engine/service"
)

const (
	// showTimeout ends a demo that is stuck.
	showTimeout = 2 * time.Minute
	// pollInterval is how often the demo checks on something that it waits for.
	pollInterval = 100 * time.Millisecond
)

// Demo describes a service, and the failure to show with it.
type Demo struct {
	// Config is the service's DefaultConfig. One from the environment could reach a real
	// cluster. The rig fills in the addresses, and shortens the waits.
	Config service.Config
	// Written is the first topic that the service writes, if it has several topics.
	Written string
	// Database is set if the service has a SQL database.
	Database *Database
	// StartRedis is set if the service uses Redis, usually to memredis.Start.
	StartRedis func() (url string, stop func(), err error)
	// Registry and ApplySchemas are set if the service has schemas in a registry.
	Registry     Registry
	ApplySchemas func(context.Context, service.Config, io.Writer) error
	// Sent describes the topic that a producer writes, if that has a schema or an envelope.
	Sent     Input
	Scenario Scenario
}

// Scenario is a failure, with the check of what the service made of it.
type Scenario interface {
	play(context.Context, *stage) error
}

// Service is what every scenario needs of a service.
type Service interface {
	Run(context.Context) error
	Close(context.Context) error
}

// Main runs the command that args name, or show if there are none, and returns
// the exit status.
func (d Demo) Main(args []string) int {
	if len(args) == 0 {
		args = []string{"show"}
	}
	warn("turning off the export of spans", os.Setenv("OTEL_TRACES_EXPORTER", "none")) // or they would reach a real collector
	commands := []cli.Command{
		{
			Name: "show",
			Help: "Show what a failure does under this guarantee",
			Run:  func(ctx context.Context) error { return d.withDeposits().show(ctx, os.Stdout) },
		},
		d.brokerCommand(),
	}
	switch scenario := d.Scenario.(type) {
	case Crash:
		commands = append(commands, d.withDeposits().consumeCommand(scenario.New))
	case Webhook:
		commands = append(commands, d.withDeposits().consumeCommand(scenario.New))
	}
	return cli.Main("demo", commands, args)
}

func (d Demo) show(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, showTimeout)
	defer cancel()
	def := service.DefinitionOf(d.Config)
	s := &stage{guarantee: def.Guarantee, written: d.written(), sent: d.Sent, registry: d.Registry, out: out}
	defer s.close()
	if err := s.open(ctx, d); err != nil {
		return err
	}
	note := ""
	if d.Registry != nil {
		note = " and schema registry"
	}
	if s.cfg.Delay > 0 {
		note += ", with the delay cut to " + s.cfg.Delay.String()
	}
	s.say("%s: %s, on an embedded broker%s\n", def.Name, def.Profile, note)
	return d.Scenario.play(ctx, s)
}

func (d Demo) written() string { return cmp.Or(d.Written, d.Config.OutputTopic, d.Config.Topic) }

func (d Demo) brokerCommand() cli.Command {
	var port int
	return cli.Command{
		Name:  "broker",
		Help:  "Run the embedded broker, with the service's topics, until Ctrl-C",
		Flags: func(f *flag.FlagSet) { f.IntVar(&port, "port", 9092, "the first of its three ports") },
		Run: func(ctx context.Context) error {
			cluster, cfg, err := d.startBroker(ctx, kfake.Ports(port, port+1, port+2))
			if err != nil {
				return err
			}
			defer cluster.Close()
			stop, err := d.startRegistry(ctx, &cfg)
			if err != nil {
				return err
			}
			defer stop()
			fmt.Println("The topics are ready, in memory only. In another terminal:")
			fmt.Println("  export KAFKA_BROKERS=" + strings.Join(cfg.Brokers, ","))
			if d.Registry != nil {
				fmt.Println("  export SCHEMA_REGISTRY_URL=" + cfg.SchemaRegistryURL)
			}
			<-ctx.Done()
			return nil
		},
	}
}

// startBroker returns a cluster with the service's topics, and settings for it.
func (d Demo) startBroker(ctx context.Context, opts ...kfake.Opt) (*kfake.Cluster, service.Config, error) {
	cluster, err := membroker.Start(opts...)
	if err != nil {
		return nil, service.Config{}, fmt.Errorf("starting the embedded broker: %w", err)
	}
	cfg := d.configFor(cluster.ListenAddrs())
	if err := service.DefinitionOf(cfg).ApplyTopics(ctx, cfg, len(cfg.Brokers), nil); err != nil {
		cluster.Close()
		return nil, service.Config{}, err
	}
	return cluster, cfg, nil
}

// startRegistry starts a registry with the schemas of cfg, if it has any, and points cfg there.
func (d Demo) startRegistry(ctx context.Context, cfg *service.Config) (stop func(), err error) {
	if d.Registry == nil {
		return func() {}, nil
	}
	if cfg.SchemaRegistryURL, stop, err = d.Registry.Start(); err != nil {
		return nil, err
	}
	if err := d.ApplySchemas(ctx, *cfg, io.Discard); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// configFor returns the service's settings for the embedded brokers, with no
// log, and with every wait short enough to watch.
func (d Demo) configFor(brokers []string) service.Config {
	cfg := d.Config
	cfg.Brokers, cfg.Log, cfg.Start = brokers, slog.New(slog.DiscardHandler), consumer.Earliest
	cfg.SessionTimeout = min(cfg.SessionTimeout, 2*time.Second)
	cfg.Lease = min(cfg.Lease, 2*time.Second)
	cfg.Delay = min(cfg.Delay, time.Second)
	cfg.Partition = func(key []byte, partitions int) int { return len(key) % partitions } // for a custom partitioner
	return cfg
}

// AllPartitions returns the partitions from 0 to count-1, for a service that is
// told which ones to read.
func AllPartitions(count int32) (all consumer.Partitions) {
	for p := range count {
		all = append(all, p)
	}
	return all
}
