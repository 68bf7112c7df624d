package consumer

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// An extent is what a commit's metadata says that its offset alone would misstate: which
// records above the offset have finished, and how many wait in the retry queue.
type extent struct {
	finished finishedSet
	waiting  int64
	queueEnd int64 // the End of the queue's log, which shows if that has lost a part
}

// Version 4 of a commit's metadata adds these fields to the text of version 1, 2 or 5.
const (
	extentField   = " kgen/4 waiting="
	endField      = " end="
	finishedField = " finished="
)

// maxMetadata is the default of the brokers' offset.metadata.max.bytes.
const maxMetadata = 4096

// addTo returns a commit's metadata with e added, unless e is empty. It lists only as many
// finished records as keep the text within limit.
func (e extent) addTo(text string, id commitID, limit int) string {
	own := extentField + strconv.FormatInt(e.waiting, 10) + endField + strconv.FormatInt(e.queueEnd, 10) + finishedField
	list := e.finished.encode(id, limit-len(text)-len(own))
	if list == "" && e.waiting == 0 {
		return text
	}
	end := len(text)
	for _, later := range []string{sinceField, crashesField} {
		if i := strings.Index(text, later); i >= 0 {
			end = min(end, i)
		}
	}
	return text[:end] + own + list + text[end:]
}

// cutExtent splits a commit's metadata into its extent, the list of finished records, which it
// does not decode, and the rest.
func cutExtent(text string) (e extent, list, rest string) {
	rest, own, found := strings.Cut(text, extentField)
	if !found {
		return e, "", text
	}
	numbers, list, _ := strings.Cut(own, finishedField)
	if i := strings.IndexByte(list, ' '); i >= 0 {
		list, rest = list[:i], rest+list[i:]
	}
	waiting, end, _ := strings.Cut(numbers, endField)
	e.waiting, _ = strconv.ParseInt(waiting, 10, 64) // 0 if it is damaged
	e.queueEnd, _ = strconv.ParseInt(end, 10, 64)
	return e, list, rest
}

// extent returns what to commit together with w.finished.
func (w *window) extent() (e extent) {
	if w.listsFinished {
		e.finished = w.finishedAbove()
	}
	if w.queue != nil {
		e.waiting, e.queueEnd = w.queue.records, w.queue.end
	}
	return e
}

// inherit returns the extent of the commit from which a partition resumes.
func (s *Session) inherit(partition int32, o resumption) extent {
	e, list, _ := cutExtent(o.commit.metadata)
	if !s.cfg.ListsFinished || o.finding != committed {
		return e
	}
	var err error
	if e.finished, err = decodeFinished(list, commitID{o.topicID, partition, o.commit.Offset}); err != nil {
		s.log.Warn("cannot tell which records above the commit have finished, so all of them run again", "topic", s.cfg.Topic, "partition", partition, "error", err)
	}
	return e
}

// shortenMetadata reacts to brokers that allow less metadata than the default. longest is
// the length of the longest that was sent. The caller holds s.committing.
func (s *Session) shortenMetadata(err error, longest int) {
	if errors.Is(err, kerr.OffsetMetadataTooLarge) {
		s.metadataLimit = min(s.metadataLimit, longest) * 3 / 4
	}
}

// checkNoneWait refuses to read a partition without its retry queue, whose records would be
// lost or overtaken.
func (cfg Config) checkNoneWait(found survey) error {
	for p, r := range found.partitions {
		if e, _, _ := cutExtent(r.commit.metadata); e.waiting > 0 && cfg.Retries.Queue == nil {
			return fmt.Errorf("%w: %d records of partition %d of %s wait for a durable retry, which this build cannot give them: "+
				"run one that has `retry: durable` until `retries list` prints nothing", ErrFatal, e.waiting, p, cfg.Topic)
		}
	}
	return nil
}
