package app

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/deposits/internal/kafka"
)

// Configure has each record counted when Kafka has acknowledged it.
func Configure(cfg *kafka.Config) error {
	err := starterConfigure(cfg)
	cfg.ClientOptions = func() []kgo.Opt { return []kgo.Opt{kgo.WithHooks(acknowledgements{})} }
	return err
}

type acknowledgements struct{}

func (acknowledgements) OnProduceRecordUnbuffered(r *kgo.Record, err error) {
	if err == nil {
		meter.CountSent(r.Value)
	}
}
