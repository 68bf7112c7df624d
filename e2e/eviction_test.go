package e2e

import (
	"net/url"
	"testing"

	"github.com/kgen/kgen/e2e/internal/project"
	"github.com/kgen/kgen/e2e/internal/rig"
)

const evictionPolicy = "maxmemory-policy"

func TestRedisThatMayEvictTheServicesKeysIsRefused(t *testing.T) {
	t.Parallel()
	tests := []struct {
		project project.Project
		expires bool // some of its keys have a time to live
	}{
		{exactlyOnceIn("redis"), false},
		{versionedIn("redis"), false},
		{deduplicatedIn("redis"), true},
		{redisProducer, true},
	}
	for _, test := range tests {
		t.Run(test.project.Name, func(t *testing.T) {
			t.Parallel()
			r := lab.New(t, test.project, rig.Spool, rig.InputTopic(1))
			// Hosted servers bar CONFIG.
			r.Redis("ACL", "SETUSER", "hosted", "on", ">opensesame", "~*", "+@all", "-config")
			hosted, err := url.Parse(r.StoreURL)
			if err != nil {
				t.Fatal(err)
			}
			hosted.User = url.UserPassword("hosted", "opensesame")
			asHosted := "REDIS_URL=" + hosted.String()

			r.Redis("CONFIG", "SET", evictionPolicy, "allkeys-lru")
			requireFailure(t, r.Start("a", asHosted), evictionPolicy)

			r.Redis("CONFIG", "SET", evictionPolicy, "volatile-lru")
			a := r.Start("a", asHosted)
			if test.expires {
				requireFailure(t, a, evictionPolicy)
				return
			}
			r.Send(entry(0).Record(0))
			r.Verify(storePromises...)
		})
	}
}

// After a failover, the new primary may have other settings.
func TestRedisThatMayEvictIsRefusedOnReconnecting(t *testing.T) {
	t.Parallel()
	forEachProject(t, []project.Project{exactlyOnceIn("redis"), deduplicatedIn("redis")}, func(t *testing.T, p project.Project) {
		r := lab.New(t, p, rig.InputTopic(1))
		a := r.Start("a")
		r.Send(entry(0).Record(0))
		r.Drain()

		a.ExpectExit()
		r.Redis("CONFIG", "SET", evictionPolicy, "allkeys-lfu")
		r.Redis("CLIENT", "KILL", "TYPE", "normal")
		r.Send(entry(1).Record(0))
		requireFailure(t, a, evictionPolicy)
		requireAppliedOnce(t, r, p, entry(0))
		requireDeadLetters(t, r)
	})
}
