package membroker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Evict removes every member of a classic group, for when all of them have been killed.
// Kafka would do so at their session timeout. These brokers never time out a member
// whose connection closed while it waited to join, so it would keep its partitions.
func Evict(ctx context.Context, brokers []string, group string) error {
	cl, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	if err != nil {
		return err
	}
	defer cl.Close()
	groups, err := kadm.NewClient(cl).DescribeGroups(ctx, group)
	if err != nil || len(groups[group].Members) == 0 {
		return err
	}
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group = group
	for _, m := range groups[group].Members {
		leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: m.MemberID})
	}
	_, err = leave.RequestWith(ctx, cl) // a member that has timed out meanwhile is refused, and needs nothing
	return err
}
