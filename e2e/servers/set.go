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
)

// Set is every server that the tests need.
type Set struct {
	Kafka    *Kafka
	Postgres *Postgres
}

// Open uses the servers that the environment names and starts the others.
func Open(ctx context.Context) (*Set, error) {
	s := &Set{Kafka: &Kafka{}, Postgres: &Postgres{URL: os.Getenv(PostgresURLVar)}}
	var err error
	if s.Postgres.URL == "" {
		if s.Postgres, err = StartPostgres(ctx); err != nil {
			return nil, err
		}
	}
	if brokers := os.Getenv(BrokersVar); brokers != "" {
		s.Kafka.Brokers = strings.Split(brokers, ",")
	} else if s.Kafka, err = StartKafka(ctx, os.Getenv(KafkaLibsVar)); err != nil {
		s.Postgres.Stop()
		return nil, err
	}
	return s, nil
}

// Stop stops the servers that Open started.
func (s *Set) Stop() {
	s.Kafka.Stop()
	s.Postgres.Stop()
}
