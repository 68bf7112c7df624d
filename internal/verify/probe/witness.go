package probe

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A witness notes each commit that a broker says it has stored, and each write
// to a retry topic.
type witness struct {
	notes  *notes
	topics Topics
	queues Topics

	mu      sync.Mutex
	joined  bool
	pending map[string]map[int32]int64 // the offsets of each open transaction, by its transactional id
}

// watches reports whether see has a use for a request and its reply.
func (w *witness) watches(req kmsg.Request) bool {
	switch kmsg.Key(req.Key()) {
	case kmsg.OffsetCommit, kmsg.TxnOffsetCommit, kmsg.EndTxn, kmsg.InitProducerID, kmsg.SyncGroup, kmsg.ConsumerGroupHeartbeat:
		return true
	case kmsg.Produce:
		return len(w.queues) > 0
	default:
		return false
	}
}

func (w *witness) see(asked request, reply kmsg.Response) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch req := asked.Request.(type) {
	case *kmsg.OffsetCommitRequest:
		w.commit(asked, w.storedOffsets(req, reply.(*kmsg.OffsetCommitResponse)), w.listing(req))
	case *kmsg.ProduceRequest:
		w.noteQueued(req, reply.(*kmsg.ProduceResponse))
	case *kmsg.TxnOffsetCommitRequest:
		w.pending[req.TransactionalID] = w.pendingOffsets(req, reply.(*kmsg.TxnOffsetCommitResponse))
	case *kmsg.EndTxnRequest:
		if reply.(*kmsg.EndTxnResponse).ErrorCode != 0 {
			return
		}
		if req.Commit {
			w.commit(asked, w.pending[req.TransactionalID], nil)
		}
		delete(w.pending, req.TransactionalID)
	case *kmsg.InitProducerIDRequest:
		if req.TransactionalID != nil {
			delete(w.pending, *req.TransactionalID)
		}
	case *kmsg.SyncGroupRequest:
		w.join(reply.(*kmsg.SyncGroupResponse).ErrorCode)
	case *kmsg.ConsumerGroupHeartbeatRequest:
		w.join(reply.(*kmsg.ConsumerGroupHeartbeatResponse).ErrorCode)
	}
}

func (w *witness) commit(asked request, offsets map[int32]int64, listing []int32) {
	if len(offsets) > 0 {
		w.notes.write(Note{Step: Committed, Asked: asked.time, Offsets: offsets, Listing: listing})
	}
}

func (w *witness) join(errorCode int16) {
	if errorCode == 0 && !w.joined {
		w.joined = true
		w.notes.write(Note{Step: Joined})
	}
}

func (w *witness) storedOffsets(req *kmsg.OffsetCommitRequest, reply *kmsg.OffsetCommitResponse) map[int32]int64 {
	asked, stored := make(map[int32]int64), make(map[int32]int64)
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			asked[w.topics.place(t.Topic, t.TopicID, p.Partition)] = p.Offset
		}
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if place := w.topics.place(t.Topic, t.TopicID, p.Partition); p.ErrorCode == 0 {
				stored[place] = asked[place]
			}
		}
	}
	return stored
}

func (w *witness) pendingOffsets(req *kmsg.TxnOffsetCommitRequest, reply *kmsg.TxnOffsetCommitResponse) map[int32]int64 {
	asked, pending := make(map[int32]int64), make(map[int32]int64)
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			asked[w.topics.place(t.Topic, t.TopicID, p.Partition)] = p.Offset
		}
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if place := w.topics.place(t.Topic, t.TopicID, p.Partition); p.ErrorCode == 0 {
				pending[place] = asked[place]
			}
		}
	}
	return pending
}
