package rig

import (
	"context"
	"fmt"
)

// The states of a spooled event.
const (
	Waiting  = "waiting"
	SetAside = "set-aside"
)

// Spool gives the rig the folder or the Redis server that its project spools to, if any.
func Spool(r *Rig) {
	switch r.project.Flag("spool") {
	case "disk":
		r.env = append(r.env, "SPOOL_DIR="+r.path("spool"))
	case "redis":
		r.openRedis()
		r.env = append(r.env, "REDIS_URL="+r.StoreURL)
	}
}

// Spooled returns the ids that spool list prints, by state.
func (r *Rig) Spooled() map[string][]string {
	r.t.Helper()
	type entry struct {
		ID    string `json:"id"`
		State string `json:"state"`
	}
	ids := map[string][]string{}
	for _, e := range JSONLines[entry](r.t, r.Run("spool", "list")) {
		ids[e.State] = append(ids[e.State], e.ID)
	}
	return ids
}

// AwaitDrainedSpool waits until no event is waiting in the spool.
func (r *Rig) AwaitDrainedSpool() {
	r.t.Helper()
	r.Await("the spool to drain", func(context.Context) error {
		if n := len(r.Spooled()[Waiting]); n > 0 {
			return fmt.Errorf("%d events are waiting", n)
		}
		return nil
	})
}
