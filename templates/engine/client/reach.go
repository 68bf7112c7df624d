package client

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Reach returns nil as soon as one of the client's seed brokers answers. It asks
// them all at once, so that a silent one cannot use up the time that ctx allows.
func Reach(ctx context.Context, cl *kgo.Client) error {
	addrs, _ := cl.OptValue(kgo.SeedBrokers).([]string)
	seeds := cl.SeedBrokers()
	answers := make(chan error, len(seeds))
	for _, seed := range seeds {
		go func() { answers <- greet(ctx, seed) }()
	}
	var err error
	for range seeds {
		select {
		case answer := <-answers:
			if answer == nil {
				return nil
			}
			err = answer
		case <-ctx.Done():
			err = cmp.Or(err, ctx.Err())
		}
	}
	return fmt.Errorf("no broker answers at %s: %w", strings.Join(addrs, ","), err)
}

func greet(ctx context.Context, seed *kgo.Broker) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	_, err := seed.Request(ctx, request)
	return err
}
