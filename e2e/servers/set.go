// Package servers starts Apache Kafka, the stores and the other programs that the tests need
// on the loopback interface, each with its data in a temporary folder.
package servers

import (
	"context"
	"os"
	"strings"
)

// The variables that Open reads.
const (
	KafkaLibsVar   = "KGEN_KAFKA_LIBS"
	BrokersVar     = "KGEN_BROKERS"
	PostgresURLVar = "KGEN_POSTGRES_URL"
	MySQLURLVar    = "KGEN_MYSQL_URL"
	RedisURLVar    = "KGEN_REDIS_URL"
)

// Set is the servers that the tests share.
type Set struct {
	Kafka                  *Kafka
	Postgres, MySQL, Redis *Store
}

// Open uses the servers that the environment names and starts the others.
func Open(ctx context.Context) (_ *Set, err error) {
	s := &Set{}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if s.Postgres, err = openStore(ctx, PostgresURLVar, StartPostgres); err != nil {
		return nil, err
	}
	if s.MySQL, err = openStore(ctx, MySQLURLVar, StartMySQL); err != nil {
		return nil, err
	}
	if s.Redis, err = openStore(ctx, RedisURLVar, func(ctx context.Context) (*Store, error) { return StartRedis(ctx) }); err != nil {
		return nil, err
	}
	if brokers := os.Getenv(BrokersVar); brokers != "" {
		s.Kafka = &Kafka{Brokers: strings.Split(brokers, ",")}
	} else if s.Kafka, err = StartKafka(ctx, os.Getenv(KafkaLibsVar)); err != nil {
		return nil, err
	}
	return s, nil
}

func openStore(ctx context.Context, variable string, start func(context.Context) (*Store, error)) (*Store, error) {
	if url := os.Getenv(variable); url != "" {
		return &Store{URL: url}, nil
	}
	return start(ctx)
}

// Stop stops the servers that Open started.
func (s *Set) Stop() {
	if s.Kafka != nil {
		s.Kafka.Stop()
	}
	for _, store := range []*Store{s.Postgres, s.MySQL, s.Redis} {
		if store != nil {
			store.Stop()
		}
	}
}
