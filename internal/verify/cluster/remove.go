package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
)

// Remove deletes a group, if one is named, and topics. Those that do not exist
// are no error. A group can go only once its dead members have timed out, so it
// tries until ctx ends.
func (c *Cluster) Remove(ctx context.Context, group string, topics []string) error {
	var errs []error
	if err := persist(ctx, func() error { return c.removeTopics(ctx, topics) }); err != nil {
		errs = append(errs, fmt.Errorf("the scratch topics %s may be left, so delete them: %w", strings.Join(topics, ", "), err))
	}
	if group == "" {
		return errors.Join(errs...)
	}
	if err := persist(ctx, func() error { return c.removeGroup(ctx, group) }); err != nil {
		errs = append(errs, fmt.Errorf("the scratch group %s may be left, so delete it: %w", group, err))
	}
	return errors.Join(errs...)
}

func (c *Cluster) removeTopics(ctx context.Context, topics []string) error {
	deleted, err := c.admin.DeleteTopics(ctx, topics...)
	for _, topic := range deleted {
		if !errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
			err = errors.Join(err, topic.Err)
		}
	}
	return err
}

func (c *Cluster) removeGroup(ctx context.Context, group string) error {
	deleted, err := c.admin.DeleteGroups(ctx, group)
	if err = errors.Join(err, deleted.Error()); errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return err
}

// persist repeats try until it succeeds, a broker refuses it for good, or ctx ends.
func persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		refusal, answered := errors.AsType[*kerr.Error](err)
		if err == nil || answered && !refusal.Retriable && !errors.Is(err, kerr.NonEmptyGroup) || !client.Sleep(ctx, 250*time.Millisecond) {
			return err
		}
	}
}
