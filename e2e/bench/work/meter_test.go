package work

import (
	"bytes"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"
)

func decode(t *testing.T, out *bytes.Buffer) (report Report) {
	t.Helper()
	if err := json.Unmarshal(out.Bytes(), &report); err != nil {
		t.Fatalf("report %q: %v", out, err)
	}
	return report
}

func TestRepeatsAndWarmupAreLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		m := NewMeter(Job{Records: 4, Warmup: 2}, &out)
		for _, amount := range []int64{1, 1, 2, 4, 4, 2} {
			m.Count(amount)
			time.Sleep(time.Second)
		}
		if out.Len() > 0 {
			t.Fatalf("reported %s without deposit 3", &out)
		}
		m.Count(3)
		if got := decode(t, &out); got.Records != 2 || got.Elapsed != 4*time.Second {
			t.Errorf("got %+v, want 2 records in 4s", got)
		}
	})
}

func TestFeedPacesAndTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		m := NewMeter(Job{Records: 201, Keys: 5, Warmup: 1, Rate: 1}, &out)
		m.Feed(func(d Deposit) {
			time.Sleep(time.Duration(d.Amount-1) * time.Millisecond)
			m.Count(d.Amount)
		})
		if got := decode(t, &out); got.P99 != 198*time.Millisecond || got.Elapsed < 200*time.Second {
			t.Errorf("got %+v, want a p99 of 198ms over 200s or more", got)
		}
	})
}

func TestDepositsSpreadOverTheKeys(t *testing.T) {
	job, counts := Job{Keys: 50}, map[string]int{}
	for n := range int64(50_000) {
		counts[job.Deposit(n+1).Account]++
	}
	for account, count := range counts {
		if count < 850 || count > 1150 {
			t.Errorf("%s has %d deposits, want about 1000", account, count)
		}
	}
}
