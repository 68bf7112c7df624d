package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kgen/kgen/engine/cli"
	"github.com/kgen/kgen/engine/event"
	"github.com/kgen/kgen/engine/producer"
	"github.com/kgen/kgen/internal/brokertest"
)

func setUp(t *testing.T) (*brokertest.Broker, *producer.Producer, cli.Lines) {
	t.Parallel()
	b := brokertest.Start(t, kfake.SeedTopics(1, "t"))
	p, err := producer.New(producer.Config{
		Client: b.Config(), Topic: "t", MaxRecordBytes: 100, BufferRecords: 10, BufferBytes: 1000, DeliveryTimeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close(t.Context()) })
	return b, p, cli.Lines{Out: io.Discard, IDField: "n", MaxBytes: 100, Parse: func(line []byte) (event.Event, error) {
		return event.Event{Value: line}, json.Unmarshal(line, new(struct{}))
	}}
}

func TestLines(t *testing.T) {
	const first, second = `{"n":"a"}`, `{"n":12345678901234567890}`
	for name, tc := range map[string]struct {
		in      string
		stored  []string
		lastOut string
		err     string
	}{
		"as Windows saves it": {
			in: "\ufeff" + first + "\r\n \r\n" + second, stored: []string{first, second},
			lastOut: `{"line":3,"id":"12345678901234567890","outcome":"acknowledged","partition":0,"offset":1}`,
		},
		"a bad line":     {in: first + "\n{\n" + second, stored: []string{first}, err: "line 2: unexpected end"},
		"no id":          {in: `{"n":null}`, err: `line 1: no string or number in field "n"`},
		"a stand-in id":  {in: `{"n":"undefined"}`, err: "stands for no id"},
		"a Latin-1 id":   {in: "{\"n\":\"caf\xe9\"}", err: "a character is damaged"},
		"UTF-16":         {in: "\xff\xfe{\x00", err: "save it as UTF-8"},
		"an endless one": {in: first + "\n" + strings.Repeat("x", 1<<20), stored: []string{first}, err: "line 2: longer than"},
		"too large with its id": {
			in: `{"n":"` + strings.Repeat("x", 60) + `"}`, lastOut: `"retryable":false`, err: "1 of 1 events failed or are unknown",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, p, lines := setUp(t)
			var out strings.Builder
			lines.Out = &out
			err := lines.Send(t.Context(), p, strings.NewReader(tc.in))
			if (err == nil) != (tc.err == "") || err != nil && !strings.Contains(err.Error(), tc.err) || !strings.Contains(out.String(), tc.lastOut) {
				t.Errorf("Send = %v, and printed %s", err, &out)
			}
			var stored []string
			for _, r := range b.Read("t") {
				stored = append(stored, string(r.Value))
			}
			if !slices.Equal(stored, tc.stored) {
				t.Errorf("the topic holds %q, want %q", stored, tc.stored)
			}
		})
	}
}

func TestInterruptDoesNotWaitForInput(t *testing.T) {
	_, p, lines := setUp(t)
	in, never := io.Pipe()
	defer never.Close()
	stop := brokertest.Go(t, func(ctx context.Context) error { return lines.Send(ctx, p, in) })
	if err := stop(); err == nil {
		t.Error("an interrupted run reported success")
	}
}

func TestProgressEndsWithTheTotals(t *testing.T) {
	_, p, lines := setUp(t)
	var terminal strings.Builder
	lines.Progress = &terminal
	if err := lines.Send(t.Context(), p, strings.NewReader(`{"n":1}`+"\n"+`{"n":2}`)); err != nil || !strings.HasSuffix(terminal.String(), "\r2 events, 2 acknowledged\n") {
		t.Errorf("Send = %v, showing %q", err, &terminal)
	}
}

func TestBatchesStopAtABadLine(t *testing.T) {
	for size, stored := range map[int]int{0: 0, 2: 2} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			b, _, lines := setUp(t)
			batcher := producer.NewBatcher(producer.Config{Client: b.Config(), Topic: "t", MaxRecordBytes: 100, BufferRecords: 10, BufferBytes: 1000}, "b1", time.Minute)
			defer batcher.Close(t.Context())
			err := lines.SendBatches(t.Context(), batcher, strings.NewReader(strings.Repeat(`{"n":1}`+"\n", 3)+"{"), size)
			if want := fmt.Sprintf("nothing from line %d on", stored+1); err == nil || !strings.Contains(err.Error(), want) || len(b.Read("t")) != stored {
				t.Errorf("SendBatches = %v, with %d records stored", err, len(b.Read("t")))
			}
		})
	}
}
