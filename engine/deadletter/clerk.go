package deadletter

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgen/kgen/engine/acl"
	"github.com/kgen/kgen/engine/client"
	"github.com/kgen/kgen/engine/consumer"
)

// A clerk reads and writes the receipts for one pass over the letters. It is that consumer's
// Keeper, around the service's own, and so reads them again whenever it is given a partition.
// As only a partition's owner writes its receipts, two commands never deal with one letter.
type clerk struct {
	Backlog
	admin  *kadm.Client
	writer *Writer

	mu       sync.Mutex
	receipts receipts
}

func (c *clerk) keeper() consumer.Keeper { return c.Consumer.Positions.Keeper }

func (c *clerk) stateOf(letter *kgo.Record) state {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.receipts.stateOf(letter)
}

func (c *clerk) receiptFor(letter *kgo.Record, s state) *kgo.Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.receipt(c.receipts.topicID, place{letter.Partition, letter.Offset}, s)
}

// write tries until ctx ends. Failing would make the consumer run the letter again.
func (c *clerk) write(ctx context.Context, receipt *kgo.Record) error {
	for {
		offset, err := c.writer.send(ctx, receipt, len(receipt.Value))
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.receipts.end = max(c.receipts.end, offset+1)
			return nil
		}
		if ctx.Err() == nil {
			c.Consumer.Client.Log.Warn("cannot note that a letter has been dealt with", "topic", receipt.Topic, "error", client.Needing(acl.Write, acl.Topic(receipt.Topic), err))
		}
		if !client.Sleep(ctx, time.Second) {
			return err
		}
	}
}

// Load implements consumer.Keeper.
func (c *clerk) Load(ctx context.Context, topic string) (map[int32]consumer.Saved, error) {
	return c.keeper().Load(ctx, topic)
}

// Check implements consumer.Keeper.
func (c *clerk) Check(ctx context.Context, topic string, partitions []int32) error {
	return c.keeper().Check(ctx, topic, partitions)
}

// Take implements consumer.Keeper. It withdraws the receipts that the store has not seen, before
// Save would confirm them.
func (c *clerk) Take(ctx context.Context, topic string, partition int32, at consumer.Saved) error {
	if err := c.keeper().Take(ctx, topic, partition, at); err != nil {
		return err
	}
	found, err := c.readReceipts(ctx, c.admin)
	if err != nil {
		return err
	}
	c.mu.Lock()
	found.end = max(found.end, c.receipts.end)
	c.receipts = found
	c.mu.Unlock()
	if !c.confirmsReceipts() {
		return nil
	}
	for _, letter := range found.lost {
		if letter.partition != partition {
			continue
		}
		if err := c.write(ctx, c.receipt(found.topicID, letter, pending)); err != nil {
			return err
		}
	}
	saved, err := c.Load(ctx, topic)
	if err != nil {
		return err
	}
	row := saved[confirmedRow(partition)]
	row.TopicID, row.Metadata = at.TopicID, at.Metadata
	return c.keeper().Take(ctx, topic, confirmedRow(partition), row)
}

// Save implements consumer.Keeper. The store checks that it has the effects of every letter that
// has run, and so of every receipt that is written.
func (c *clerk) Save(ctx context.Context, topic string, positions map[int32]consumer.Saved) error {
	all := maps.Clone(positions)
	if c.confirmsReceipts() {
		c.mu.Lock()
		for partition, at := range positions {
			at.Offset = c.receipts.end
			all[confirmedRow(partition)] = at
		}
		c.mu.Unlock()
	}
	return c.keeper().Save(ctx, topic, all)
}
