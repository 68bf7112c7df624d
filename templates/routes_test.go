package templates_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/questions"
)

func withEvents(events string) questions.Answers {
	return questions.Answers{"semantics": "at-least-once", "role": "consumer", "topic": "orders", "orders:events": events}
}

func TestNameOfAnEventNeverMakesItsFileATestOrOneForOneSystem(t *testing.T) {
	var got []string
	for _, f := range render(t, withEvents("load.test,HTTPCallMade,windows,Deposit")) {
		if isSource(f) && path.Dir(f.Path) == "internal/app" {
			got = append(got, path.Base(f.Path))
		}
	}
	want := []string{"app.go", "on_deposit_event_event.go", "on_http_call_made_event.go", "on_load_test_event.go", "on_windows_event.go"}
	if !slices.Equal(got, want) {
		t.Errorf("the starter has %v, want %v", got, want)
	}
}

func TestNewRouteMergesWithAnEditOfTheLast(t *testing.T) {
	const main = "cmd/orders/main.go"
	base, kgens := render(t, withEvents("Placed,Paid")).Find(main).Content, render(t, withEvents("Placed,Paid,CancelledLate")).Find(main).Content
	merged, clean := merge.Text(base, []byte(strings.Replace(string(base), "a.HandlePaid", "timed(a.HandlePaid)", 1)), kgens)
	if text := string(merged); !clean || !strings.Contains(text, "timed(") || !strings.Contains(text, "a.HandleCancelledLate") {
		t.Errorf("want the edit and the new route, with no conflict:\n%s", text)
	}
}
