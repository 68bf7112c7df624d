package availability_test

import (
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgen/kgen/engine/availability"
	"github.com/kgen/kgen/internal/brokertest"
)

func TestGracePeriodBeginsAgainAfterAWholeOutage(t *testing.T) {
	b := brokertest.Start(t)
	host, port, _ := net.SplitHostPort(b.ListenAddrs()[0])
	number, _ := strconv.Atoi(port)
	var withLeader atomic.Int32 // how many of the two partitions
	b.ControlKey(kmsg.Metadata.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		topic := kmsg.MetadataResponseTopic{Topic: new("out")}
		for i := range int32(2) {
			p := kmsg.MetadataResponseTopicPartition{Partition: i, Replicas: []int32{0}, ISR: []int32{0}}
			if i >= withLeader.Load() {
				p.Leader, p.ErrorCode = -1, kerr.LeaderNotAvailable.Code
			}
			topic.Partitions = append(topic.Partitions, p)
		}
		answer := r.ResponseKind().(*kmsg.MetadataResponse)
		answer.Brokers = []kmsg.MetadataResponseBroker{{Host: host, Port: int32(number)}}
		answer.Topics = append(answer.Topics, topic)
		return answer, nil, true
	})
	cl, err := b.Config().New()
	if err != nil {
		t.Fatal(err)
	}
	defer cl.Close()
	topic := availability.NewWatcher(nil, 500*time.Millisecond).Topic("out")
	refreshed := func() availability.Status {
		topic.Refresh(t.Context(), cl, 0)
		return topic.Status()
	}

	brokertest.Eventually(t, "both partitions to be down", func() bool { return len(refreshed().Down) == 2 })
	withLeader.Store(1)
	brokertest.Eventually(t, "one to return", func() bool { return refreshed().Affected == 1 })
	if down := topic.Status().Down; len(down) > 0 {
		t.Errorf("the other had no time to follow it: %v", down)
	}
	brokertest.Eventually(t, "the other to be reported", func() bool { return refreshed().Down[1] != nil })
}
