package consumer

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestResume(t *testing.T) {
	topicID, oldTopicID := [16]byte{1}, [16]byte{2}
	vouched := func(origin int64) string { return metadata{6, 0, shortID(topicID), "postgres", origin, 1}.String() }
	rewound := metadata{6, 0, shortID(topicID), "postgres", 0, 2}.String()
	commit := func(offset int64, text string) groupCommit { return groupCommit{kgo.EpochOffset{Offset: offset}, text} }
	saved := func(offset int64) *Saved { return &Saved{TopicID: topicID, Offset: offset, Metadata: vouched(10)} }
	heals, reports := Positions{Recovery: ReadAgain, Store: "postgres"}, Positions{Recovery: ReportLoss, Store: "postgres"}
	repeats, never := Positions{Recovery: Repeat}, Positions{Recovery: NeverRepeat}

	for name, c := range map[string]struct {
		positions      Positions
		commit         groupCommit
		saved          *Saved
		logStart       int64
		finding        finding
		offset, origin int64
	}{
		"new group":                   {heals, noCommit, nil, 0, neverRead, -1, -1},
		"in step":                     {heals, commit(50, vouched(10)), saved(50), 0, committed, 50, 10},
		"crash before the commit":     {heals, commit(40, vouched(10)), saved(50), 0, committed, 40, 10},
		"group forgotten":             {heals, noCommit, saved(50), 0, forgotten, 50, 10},
		"store restored":              {heals, commit(50, vouched(10)), saved(30), 30, storeBehind, 30, 10},
		"restored past retention":     {heals, commit(50, vouched(10)), saved(30), 31, beyondRepair, 30, 10},
		"restored to before a rewind": {heals, commit(20, rewound), saved(30), 0, beyondRepair, 30, 10},
		"store emptied":               {heals, commit(50, vouched(10)), nil, 0, storeBehind, 10, 10},
		"emptied, origin unknown":     {heals, commit(50, vouched(-1)), nil, 0, beyondRepair, 50, -1},
		"emptied before any work":     {heals, commit(10, vouched(10)), nil, 0, adopted, 10, 10},
		"done marks restored":         {reports, commit(50, vouched(10)), saved(30), 0, storeBehind, 50, -1},
		"commit of format 1":          {heals, commit(50, "kgen/1 partitions=6"), saved(30), 0, adopted, 50, -1},
		"moved back by another tool":  {heals, commit(5, ""), saved(30), 0, adopted, 5, 5},
		"store of another kind":       {Positions{Recovery: ReadAgain, Store: "mysql"}, commit(50, vouched(10)), nil, 0, adopted, 50, -1},
		"topic created again":         {heals, noCommit, &Saved{TopicID: oldTopicID, Offset: 30}, 0, recreated, -1, -1},
		"restored to the old topic":   {heals, commit(5, vouched(0)), &Saved{TopicID: oldTopicID, Offset: 30}, 0, beyondRepair, 5, -1},
		"copy is a little old":        {repeats, commit(50, ""), saved(30), 0, committed, 50, 10},
		"forgotten after a crash":     {repeats, noCommit, saved(30), 0, forgotten, 30, 10},
		"no repeats after a crash":    {never, noCommit, saved(30), 0, unknownAfter, 30, 10},
		"no repeats after a stop":     {never, noCommit, &Saved{TopicID: topicID, Offset: 30, Exact: true}, 0, forgotten, 30, -1},
	} {
		e := evidence{commit: c.commit, topicID: topicID, logStart: c.logStart, isSaved: c.saved != nil}
		if e.isSaved {
			e.saved = *c.saved
		}
		if r := c.positions.resume(e); r.finding != c.finding || r.offset != c.offset || r.origin != c.origin {
			t.Errorf("%s: finding %d at offset %d with origin %d, want %d at %d with %d", name, r.finding, r.offset, r.origin, c.finding, c.offset, c.origin)
		}
	}
}

func TestCommitOfAnEarlierTopicIsDroppedOnceTheRecreationWasSeen(t *testing.T) {
	text := metadata{6, 0, shortID([16]byte{2}), "redis", 0, 0}.String()
	e := evidence{commit: groupCommit{kgo.EpochOffset{Offset: 9}, text}, topicID: [16]byte{1}, saved: Saved{TopicID: [16]byte{2}}, isSaved: true}
	positions := Positions{Recovery: ReadAgain, Store: "redis"}
	if r := positions.resume(e); r.finding != adopted || r.offset != 9 {
		t.Errorf("offsets that were copied from another cluster gave %+v", r)
	}
	e.sawRecreation = true
	if r := positions.resume(e); r.finding != recreated || r.offset != -1 {
		t.Errorf("a stray commit gave %+v", r)
	}
	e.topicID = [16]byte{}
	if r := positions.resume(e); r.offset != 9 {
		t.Errorf("a broker that names no id gave %+v", r)
	}
}

// These texts are what groups hold: every later release must read them.
func TestMetadataFormats(t *testing.T) {
	for text, want := range map[string]metadata{
		"kgen/1 partitions=6 kgen/5 topic=0a0b0c0d since=7":                       {partitions: 6, since: 7, topicID: "0a0b0c0d", origin: -1},
		"kgen/1 partitions=6":                                                     {partitions: 6, origin: -1},
		"kgen/1 partitions=6 kgen/2 store=redis topic=0a0b0c0d origin=42 moves=3": {6, 0, "0a0b0c0d", "redis", 42, 3},
		"kgen/1 partitions=6 since=1900000000000":                                 {partitions: 6, since: 1_900_000_000_000, origin: -1},
	} {
		var partitions int32
		_, err := fmt.Sscanf(text, metadataV1, &partitions)
		if got := parseMetadata(text); got != want || got.String() != text || err != nil || partitions != 6 {
			t.Errorf("%q is read as %+v, and in format 1 as %d, %v", text, got, partitions, err)
		}
	}
	if got := parseMetadata("consumer-1-abc"); got != (metadata{origin: -1}) {
		t.Errorf("another program's metadata is read as %+v", got)
	}
}
