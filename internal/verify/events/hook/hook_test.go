package hook

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/kgen/kgen/engine/service"
)

func TestTheTeamsEnvironmentDoesNotReachTheSettings(t *testing.T) {
	plan = Plan{Variables: []string{"DATABASE_URL=scratch"}}
	t.Setenv("DATABASE_URL", "from an init function")
	t.Setenv("KAFKA_TOPIC", "real")
	ReadScratch(func() (service.Config, error) {
		return service.Config{DatabaseURL: os.Getenv("DATABASE_URL"), Topic: os.Getenv("KAFKA_TOPIC")}, nil
	})
	t.Setenv("DATABASE_URL", "from Configure")
	cfg := Confine(service.Config{DatabaseURL: "real"})
	if got := []string{cfg.DatabaseURL, cfg.Topic, os.Getenv("DATABASE_URL"), os.Getenv("KAFKA_TOPIC")}; !slices.Equal(got, []string{"scratch", "", "scratch", "real"}) {
		t.Errorf("got %q", got)
	}
}

func TestACueOutlastsAFailedAttempt(t *testing.T) {
	at := []Place{{"orders", 0}}
	plan, notes = Plan{Faults: []Cue{{at[0], Rollback}}}, json.NewEncoder(io.Discard)
	var got []Fault
	for _, outcome := range []error{errors.New("not yet"), nil, nil} {
		c := Call{Places: at, Fault: cued(at, false)}
		_ = run(t.Context(), &c, func(context.Context) error { return outcome })
		got = append(got, c.Fault)
	}
	if !slices.Equal(got, []Fault{"", Rollback, ""}) {
		t.Errorf("got %q, want a rollback of the first success only", got)
	}
}
