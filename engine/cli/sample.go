package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/service"
)

// Sample is a record that the sample command can send.
type Sample = service.Sample

// Sample returns the command that sends the service a record. Its key and value are by
// default those of the first of the samples that fits the topic and the type. An empty
// Topic or Type in those fits any.
func (c Commands) Sample(samples ...Sample) Command {
	var given Sample
	var key, value string
	return Command{
		Name: "sample",
		Help: "Send one record to a topic that the service reads; every reader of that topic gets it",
		Flags: func(f *flag.FlagSet) {
			c.topicFlag(f, &given.Topic, "the `topic` to send to (default: the first that has the type)")
			f.StringVar(&given.Type, "type", "", "the event's `type`, if the topic has types (default: the first)")
			f.StringVar(&given.ID, "id", "", "the event's `id` (default: a new one)")
			f.StringVar(&key, "key", "", "the record's `key` (default: that of the starter's event)")
			f.StringVar(&value, "value", "", "the record's `value` (default: the starter's event)")
		},
		Run: c.withAdminTimeout(func(ctx context.Context, cfg service.Config) error {
			s, err := c.Definition.Complete(cfg, given)
			if err != nil {
				return err
			}
			for _, usual := range samples {
				if cmp.Or(usual.Topic, s.Topic) == s.Topic && cmp.Or(usual.Type, s.Type) == s.Type {
					key, value = cmp.Or(key, string(usual.Key)), cmp.Or(value, string(usual.Value))
				}
			}
			if s.Value = []byte(value); key != "" {
				s.Key = []byte(key)
			}
			r, err := c.Definition.SendSample(ctx, cfg, s)
			if cfg.Only = s.Topic; err != nil {
				return c.Definition.Explain(ctx, cfg, acl.Sample, err)
			}
			if cfg.Formats[s.Topic].Value.Codec != nil {
				r.Value = s.Value // what was stored is not text
			}
			fmt.Printf("sent to %s, partition %d, offset %d: %s\n", r.Topic, r.Partition, r.Offset, r.Value)
			return nil
		}),
	}
}
