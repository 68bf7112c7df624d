package main

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/e2e/servers"
	"github.com/kgen/kgen/engine/rig/memregistry"
)

// storeKind is the server that a row needs beside Kafka.
type storeKind int

const (
	noStore storeKind = iota
	postgresStore
	redisStore
)

// stage is the servers that the contestants run against.
type stage struct {
	kafka           *servers.Kafka
	admin           *kadm.Client
	postgres, redis *servers.Store
	collector       *httptest.Server
	registry        *memregistry.Registry
	// about says what a reader of the figures must know of each server.
	about map[storeKind]string
}

// openStage uses the servers that the environment names, and starts the others
// that rows need.
func openStage(ctx context.Context, rows []row) (_ *stage, err error) {
	s := &stage{about: map[storeKind]string{}, collector: startCollector()}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if s.registry, err = memregistry.Start(); err != nil {
		return nil, err
	}
	if err := s.openKafka(ctx); err != nil {
		return nil, err
	}
	for _, r := range rows {
		switch {
		case r.store == postgresStore && s.postgres == nil:
			err = s.openPostgres(ctx)
		case r.store == redisStore && s.redis == nil:
			err = s.openRedis(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *stage) openKafka(ctx context.Context) (err error) {
	if brokers := os.Getenv(servers.BrokersVar); brokers != "" {
		s.kafka = &servers.Kafka{Brokers: strings.Split(brokers, ",")}
		s.about[noStore] = "Kafka from " + servers.BrokersVar
	} else {
		log.Print("starting Kafka")
		// The tests' brokers do without the optimizing compiler. This variable
		// overrides their command line; no contestant inherits it.
		if err := os.Setenv("_JAVA_OPTIONS", "-XX:TieredStopAtLevel=4"); err != nil {
			return err
		}
		if s.kafka, err = servers.StartKafka(ctx, os.Getenv(servers.KafkaLibsVar)); err != nil {
			return err
		}
		s.about[noStore] = "three brokers on the same cores"
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return err
	}
	s.admin = kadm.NewClient(client)
	if err := client.Ping(ctx); err != nil {
		return fmt.Errorf("reach Kafka at %s: %w", s.kafka.Brokers, err)
	}
	return nil
}

func (s *stage) openPostgres(ctx context.Context) (err error) {
	if url := os.Getenv(servers.PostgresURLVar); url != "" {
		s.postgres = &servers.Store{URL: url}
	} else if s.postgres, err = servers.StartDurablePostgres(ctx); err != nil {
		return err
	}
	db, err := pgx.Connect(ctx, s.postgres.URL)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	var version, fsync string
	err = db.QueryRow(ctx, "SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('fsync')").Scan(&version, &fsync)
	s.about[postgresStore] = fmt.Sprintf("Postgres %s with fsync %s", version, fsync)
	return err
}

func (s *stage) openRedis(ctx context.Context) (err error) {
	if url := os.Getenv(servers.RedisURLVar); url != "" {
		s.redis = &servers.Store{URL: url}
	} else if s.redis, err = servers.StartRedis(ctx); err != nil {
		return err
	}
	options, err := redis.ParseURL(s.redis.URL)
	if err != nil {
		return err
	}
	db := redis.NewClient(options)
	defer db.Close()
	config, err := db.ConfigGet(ctx, "append*").Result()
	s.about[redisStore] = fmt.Sprintf("Redis with appendonly %s and appendfsync %s", config["appendonly"], config["appendfsync"])
	return err
}

// setting describes the machine, and the servers of a row with this store.
func (s *stage) setting(store storeKind) string {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			processor = strings.TrimSpace(value)
		}
	}
	setting := fmt.Sprintf("%d cores of %s; %s; %s", runtime.NumCPU(), processor, runtime.Version(), s.about[noStore])
	if store != noStore {
		setting += "; " + s.about[store]
	}
	return setting
}

// close stops the servers that openStage started.
func (s *stage) close() {
	s.collector.Close()
	if s.registry != nil {
		s.registry.Close()
	}
	if s.admin != nil {
		s.admin.Close()
	}
	(&servers.Set{Kafka: s.kafka, Postgres: s.postgres, Redis: s.redis}).Stop()
}

// cleanupContext is for removing things from a server that may outlive this
// process, and so goes on after an interrupt.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), settleLimit)
}
