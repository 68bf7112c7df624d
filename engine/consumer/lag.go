package consumer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgen/kgen/engine/client"
)

// Lag is how far a group is behind on a topic. It is counted in offsets, so
// records that compaction has removed are part of it.
type Lag struct {
	Topic      string         `json:"topic"`
	Group      string         `json:"group"`
	Instances  int            `json:"instances"`
	Total      int64          `json:"total"`
	Partitions []PartitionLag `json:"partitions"`
	Advice     []string       `json:"advice"`
	// Inputs is set for a service that reads several topics. Total is then their sum,
	// and Topic, Partitions and Advice are empty.
	Inputs []Lag `json:"inputs,omitempty"`
}

// SumLags returns the lag of a group that reads one topic or more.
func SumLags(inputs []Lag) Lag {
	if len(inputs) == 1 {
		return inputs[0]
	}
	sum := Lag{Partitions: []PartitionLag{}, Advice: []string{}, Inputs: inputs}
	for _, in := range inputs {
		sum.Group, sum.Instances, sum.Total = in.Group, max(sum.Instances, in.Instances), sum.Total+in.Total
	}
	return sum
}

// PartitionLag is one partition's part of a Lag.
type PartitionLag struct {
	Partition int32  `json:"partition"`
	Committed int64  `json:"committed"` // -1 without a commit
	End       int64  `json:"end"`
	Lag       int64  `json:"lag"`
	Owner     string `json:"owner"`
}

// MeasureLag asks the cluster for a group's lag.
func MeasureLag(ctx context.Context, cfg client.Config, topic, group string) (Lag, error) {
	cl, err := cfg.New()
	if err != nil {
		return Lag{}, err
	}
	defer cl.Close()
	admin := kadm.NewClient(cl)

	commits, err := admin.FetchOffsets(ctx, group)
	if err = errors.Join(err, commits.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return Lag{}, fmt.Errorf("fetching the offsets of group %s: %w", group, err)
	}
	starts, startErr := admin.ListStartOffsets(ctx, topic)
	ends, endErr := admin.ListEndOffsets(ctx, topic)
	for _, err := range []error{startErr, endErr, starts.Error(), ends.Error()} {
		if err != nil {
			return Lag{}, fmt.Errorf("listing the offsets of %s: %w", topic, err)
		}
	}
	members, err := describeMembers(ctx, admin, topic, group)
	if err != nil {
		return Lag{}, fmt.Errorf("describing group %s: %w", group, err)
	}

	lag := Lag{Topic: topic, Group: group, Instances: len(members)}
	for p := range int32(len(ends[topic])) {
		row := PartitionLag{Partition: p, Committed: -1, End: ends[topic][p].Offset}
		if commit, found := commits.Lookup(topic, p); found {
			row.Committed = commit.At
		}
		row.Lag = max(0, row.End-max(row.Committed, starts[topic][p].Offset))
		for _, m := range members {
			if m.assigned.Lookup(topic, p) {
				row.Owner = m.name
			}
		}
		lag.Partitions = append(lag.Partitions, row)
		lag.Total += row.Lag
	}
	lag.Advice = lag.advise(cfg.Var("WORKERS"))
	return lag, nil
}

type groupMemberInfo struct {
	name     string
	assigned kadm.TopicsSet
}

// describeMembers returns the members that read the topic or, if that is empty, all of
// them. It asks in the classic protocol first, and then in KIP-848's.
func describeMembers(ctx context.Context, admin *kadm.Client, topic, group string) ([]groupMemberInfo, error) {
	name := func(memberID, host string, instanceID *string) string {
		if instanceID != nil {
			memberID = *instanceID
		}
		return memberID + "@" + strings.TrimPrefix(host, "/")
	}
	reads := func(topics []string) bool { return topic == "" || len(topics) == 0 || slices.Contains(topics, topic) }
	var members []groupMemberInfo

	classic, err := admin.DescribeGroups(ctx, group)
	if err = errors.Join(err, classic.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	for _, m := range classic[group].Members {
		if joined, ok := m.Join.AsConsumer(); ok && !reads(joined.Topics) {
			continue
		}
		info := groupMemberInfo{name: name(m.MemberID, m.ClientHost, m.InstanceID)}
		if assignment, ok := m.Assigned.AsConsumer(); ok {
			for _, t := range assignment.Topics {
				if t.Topic == topic {
					info.assigned.Add(topic, t.Partitions...)
				}
			}
		}
		members = append(members, info)
	}
	if len(classic[group].Members) == 0 {
		modern, _ := admin.DescribeConsumerGroups(ctx, group) // fails for a classic group, and before Kafka 4
		for _, m := range modern[group].Members {
			if reads(m.SubscribedTopics) {
				members = append(members, groupMemberInfo{name(m.MemberID, m.ClientHost, m.InstanceID), m.Assignment})
			}
		}
	}
	return members, nil
}

func (l Lag) advise(workers string) []string {
	const worthMentioning = 100
	advice := []string{}
	n := len(l.Partitions)
	if l.Instances > n {
		advice = append(advice, fmt.Sprintf(
			"%d instances share %d partitions, so %d have nothing to do: raise %s or add partitions instead.", l.Instances, n, l.Instances-n, workers))
	}
	for _, p := range l.Partitions {
		// More than half of the whole, and well above an even share of it.
		if p.Lag >= worthMentioning && 2*p.Lag > l.Total && 2*int64(n)*p.Lag > 3*l.Total {
			advice = append(advice, fmt.Sprintf(
				"Partition %d holds %d%% of the lag, so more instances will not help: look for a hot key, or for \"record is stuck\" in its owner's log.",
				p.Partition, 100*p.Lag/l.Total))
		}
	}
	return advice
}

// WriteTable prints the lag for a person.
func (l Lag) WriteTable(w io.Writer) error {
	if len(l.Inputs) > 0 {
		for _, in := range l.Inputs {
			if err := in.WriteTable(w); err != nil {
				return err
			}
			fmt.Fprintln(w)
		}
		_, err := fmt.Fprintf(w, "It is %d behind in all.\n", l.Total)
		return err
	}
	var text strings.Builder
	text.WriteString("PARTITION\tCOMMITTED\tEND\tLAG\tOWNER\n")
	for _, p := range l.Partitions {
		committed, owner := "-", "-"
		if p.Committed >= 0 {
			committed = fmt.Sprint(p.Committed)
		}
		if p.Owner != "" {
			owner = p.Owner
		}
		fmt.Fprintf(&text, "%d\t%s\t%d\t%d\t%s\n", p.Partition, committed, p.End, p.Lag, owner)
	}
	fmt.Fprintf(&text, "\nGroup %s is %d behind on %s. Members: %d.\n", l.Group, l.Total, l.Topic, l.Instances)
	for _, line := range l.Advice {
		text.WriteString(line + "\n")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(table, text.String())
	return errors.Join(err, table.Flush())
}
