package consumer

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A groupCommit is a partition's entry in the group's offsets.
type groupCommit struct {
	kgo.EpochOffset // the offset is negative if there is none
	metadata        string
}

var noCommit = groupCommit{EpochOffset: kgo.EpochOffset{Epoch: -1, Offset: -1}}

// evidence is all that is known of how far a partition has been handled.
type evidence struct {
	commit   groupCommit
	saved    Saved
	isSaved  bool
	queueRow Saved // the Keeper's row for the partition's retry queue
	topicID  [16]byte
	logStart int64 // -1 if it is not known
	// sawRecreation is set if this process has seen the topic deleted and created
	// again. A commit of the old topic may have landed in the new one.
	sawRecreation bool
}

// A finding is what the evidence shows.
type finding int

const (
	neverRead    finding = iota // the partition begins at Start
	committed                   // the group's commit is used
	adopted                     // the commit is used, though it does not prove that the store saved it
	forgotten                   // only the Keeper has a position
	recreated                   // the only position is in an earlier topic of this name
	storeBehind                 // the store has lost what the commit covers
	unknownAfter                // the commit is gone, and had perhaps passed the saved position
	beyondRepair                // the store is behind, and Kafka cannot give it the records again
)

// A resumption is where to resume a partition, and why.
type resumption struct {
	evidence
	finding finding
	offset  int64 // -1 where Start decides
	origin  int64 // as in metadata
	moves   int   // likewise
	why     string
}

// resume decides from the evidence where to resume a partition. It does no I/O.
func (p Positions) resume(e evidence) resumption {
	known := func(id [16]byte) bool { return id != [16]byte{} }
	otherTopic := e.isSaved && known(e.topicID) && known(e.saved.TopicID) && e.saved.TopicID != e.topicID
	isSaved := e.isSaved && !otherTopic
	covered := isSaved && e.saved.Offset >= e.commit.Offset
	r := resumption{evidence: e, offset: e.commit.Offset, origin: -1}
	if isSaved {
		stored := parseMetadata(e.saved.Metadata)
		r.origin, r.moves = stored.origin, stored.moves
	}
	said := parseMetadata(e.commit.metadata)
	named := said.topicID != "" && said.topicID != shortID([16]byte{}) // an old broker gives no id
	stray := e.sawRecreation && named && known(e.topicID) && said.topicID != shortID(e.topicID)

	if e.commit.Offset < 0 || stray {
		r.offset = -1
		switch {
		case otherTopic:
			r.finding = recreated
		case !isSaved:
			r.finding = neverRead
		case p.Recovery == NeverRepeat && !e.saved.Exact:
			r.finding, r.offset = unknownAfter, e.saved.Offset
			r.why = fmt.Sprintf("Kafka has forgotten the group's position, and the service did not stop cleanly: it had got at least near offset %d", e.saved.Offset)
		default:
			r.finding, r.offset = forgotten, e.saved.Offset
		}
		return r
	}

	undone := isSaved && r.moves < said.moves
	r.moves = max(r.moves, said.moves)
	switch {
	case p.Store == "":
		r.finding = committed
	case said.store != p.Store || said.topicID != shortID(e.topicID):
		// Someone has moved the offsets, or the service has only now got this store.
		if r.finding = adopted; isSaved {
			r.moves++
		}
		switch {
		case covered:
			r.origin = min(r.origin, e.commit.Offset)
		case !e.isSaved && e.commit.Offset == 0:
			r.origin = 0
		default:
			r.origin = -1
		}
	case covered && !undone:
		r.finding, r.origin = committed, said.origin
	case !e.isSaved && said.origin == e.commit.Offset:
		r.finding, r.origin = adopted, said.origin // the store had nothing to lose
	case p.Recovery == ReportLoss:
		r.finding, r.origin = storeBehind, -1
	case undone:
		r.finding, r.offset = beyondRepair, e.saved.Offset
		r.why = fmt.Sprintf("the store is at offset %d and the group at %d, and the position was moved by hand in between", r.offset, e.commit.Offset)
	case otherTopic:
		r.finding, r.why = beyondRepair, "the store's position is in an earlier topic of this name"
	default:
		r.readAgain(said.origin)
	}
	return r
}

// readAgain finds the first record that a store may have lost.
func (r *resumption) readAgain(origin int64) {
	r.finding, r.offset, r.origin = storeBehind, origin, origin
	if r.isSaved {
		r.offset = r.saved.Offset
	}
	switch {
	case r.offset < 0:
		r.finding, r.offset = beyondRepair, r.commit.Offset
		r.why = fmt.Sprintf("the store has no position, so it is not known which records before offset %d it lacks", r.commit.Offset)
	case r.offset < r.logStart:
		r.finding = beyondRepair
		r.why = fmt.Sprintf("the store is at offset %d and the group at %d, but the topic now begins at %d", r.offset, r.commit.Offset, r.logStart)
	}
}
