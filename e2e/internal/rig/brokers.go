package rig

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// awaitBrokers waits until check passes on every broker. Each learns of a
// change in its own time, and the service may ask any of them.
func (r *Rig) awaitBrokers(what string, check func(context.Context, *kgo.Broker) error) {
	r.t.Helper()
	r.Await(what, func(ctx context.Context) error {
		for _, broker := range r.client.SeedBrokers() {
			if err := check(ctx, broker); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Rig) awaitPartitions(topic string, want int) {
	r.t.Helper()
	r.awaitBrokers(fmt.Sprintf("%s to have %d partitions", topic, want), func(ctx context.Context, broker *kgo.Broker) error {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
		response, err := request.RequestWith(ctx, broker)
		if err != nil {
			return err
		}
		if got := len(response.Topics[0].Partitions); got != want {
			return fmt.Errorf("it has %d", got)
		}
		return nil
	})
}

func describeConfig(ctx context.Context, from kmsg.Requestor, topic, key string) (string, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{key}},
	}
	response, err := request.RequestWith(ctx, from)
	if err != nil {
		return "", err
	}
	resource := response.Resources[0]
	if err := kerr.ErrorForCode(resource.ErrorCode); err != nil {
		return "", err
	}
	if len(resource.Configs) == 0 || resource.Configs[0].Value == nil {
		return "", fmt.Errorf("%s has no %s", topic, key)
	}
	return *resource.Configs[0].Value, nil
}
