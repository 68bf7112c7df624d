package probe

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// noteQueued notes what a reply says is now stored in a retry topic.
func (w *witness) noteQueued(req *kmsg.ProduceRequest, reply *kmsg.ProduceResponse) {
	batches := make(map[int32][]byte)
	for _, t := range req.Topics {
		if input, queue := w.queues.number(t.Topic, t.TopicID); queue {
			for _, p := range t.Partitions {
				batches[Place(input, p.Partition)] = p.Records
			}
		}
	}
	for _, t := range reply.Topics {
		input, queue := w.queues.number(t.Topic, t.TopicID)
		for _, p := range t.Partitions {
			if place := Place(input, p.Partition); queue && p.ErrorCode == 0 {
				w.notes.write(Note{Step: Queued, Partition: place, Data: contents(batches[place])})
			}
		}
	}
}

// contents joins the records of a batch, so that a value which was cut in two is whole again.
func contents(batch []byte) (data []byte) {
	read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{},
		&kmsg.FetchResponseTopicPartition{RecordBatches: batch}, kgo.DefaultDecompressor(), nil)
	for _, r := range read.Records {
		data = append(data, withoutFrame(r.Value)...)
	}
	return data
}

// withoutFrame takes off what begins each piece of an update: an id and three numbers.
func withoutFrame(piece []byte) []byte {
	const idBytes, numbers = 8, 3
	piece = piece[min(idBytes, len(piece)):]
	for range numbers {
		_, size := binary.Varint(piece)
		piece = piece[max(0, size):]
	}
	return piece
}
