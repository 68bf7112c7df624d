package env_test

import (
	"testing"
	"time"

	"github.com/kgen/kgen/engine/env"
)

func TestDurationTakesDays(t *testing.T) {
	parse := env.Duration(time.Second, 48*time.Hour)
	if d, err := parse("1d6h"); d != 30*time.Hour || err != nil {
		t.Errorf("got %v, %v", d, err)
	}
	if _, err := parse("3d"); err == nil {
		t.Error("3d is within two days")
	}
}
