package e2e

import (
	"net/url"
	"strings"
	"testing"

	"github.com/kgen/kgen/e2e/internal/rig"
	"github.com/kgen/kgen/e2e/servers"
)

func storeVariable(store string) string {
	if store == "redis" {
		return "REDIS_URL"
	}
	return "DATABASE_URL"
}

// requireRefusal runs a command that must fail, and mention each of the texts.
// It returns all that the command printed.
func requireRefusal(t *testing.T, r *rig.Rig, command, variable string, texts ...string) string {
	t.Helper()
	in := r.StartCommand(command, []string{command}, variable)
	if in.AwaitExit() == 0 {
		t.Errorf("%s succeeded with %s", command, variable)
	}
	var printed strings.Builder
	for _, e := range in.Log() {
		printed.WriteString(e.Line + "\n")
	}
	for _, text := range texts {
		if !strings.Contains(printed.String(), text) {
			t.Errorf("%s with %s does not mention %q:\n%s", command, variable, text, &printed)
		}
	}
	return printed.String()
}

func TestWrongPasswordOrDatabaseStopsTheService(t *testing.T) {
	t.Parallel()
	const right, wrong = "opensesame", "openbarley"
	forEach(t, []string{"postgres", "mysql", "redis"}, func(t *testing.T, store string) {
		r := lab.New(t, exactlyOnceIn(store), rig.InputTopic(1), rig.OwnServer)
		r.CreateUser("teller", right)
		good, err := url.Parse(r.StoreURL)
		if err != nil {
			t.Fatal(err)
		}
		good.User = url.UserPassword("teller", right)
		wrongPassword, wrongDatabase := *good, *good
		wrongPassword.User = url.UserPassword("teller", wrong)
		wrongDatabase.Path = "/99"

		variable, commands := storeVariable(store), []string{"run"}
		if r.DB != nil {
			commands = append(commands, "migrate")
		}
		// The unescaped % makes a URL that does not parse.
		malformed := strings.Replace(good.String(), right, right+"%", 1)
		for _, address := range []string{wrongPassword.String(), wrongDatabase.String(), malformed} {
			for _, command := range commands {
				printed := requireRefusal(t, r, command, variable+"="+address, variable)
				if strings.Contains(printed, right) || strings.Contains(printed, wrong) {
					t.Errorf("%s printed the password:\n%s", command, printed)
				}
			}
		}

		// A store that is down is no mistake: the service waits, and the right password works.
		restore := r.StopStore()
		a := r.Start("a", variable+"="+good.String())
		a.AwaitLog(1, "", rig.Complaint, rig.Mentions(variable))
		restore()
		r.Send(rig.Deposits(0, 0, 3)...)
		r.Verify(storePromises...)
		if leaks := a.Log().Find("", rig.Mentions(right)); len(leaks) > 0 {
			t.Errorf("the service logged its password: %s", leaks[0].Line)
		}
	})
}

func TestRedisClusterIsRefused(t *testing.T) {
	t.Parallel()
	r := lab.New(t, exactlyOnceIn("redis"))
	cluster, err := servers.StartRedisCluster(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Stop()
	requireRefusal(t, r, "run", "REDIS_URL="+cluster.URL, "REDIS_URL", "Redis Cluster")
}

func TestRedisThatMayForgetDrawsAWarning(t *testing.T) {
	t.Parallel()
	r := lab.New(t, exactlyOnceIn("redis"))
	for _, test := range []struct{ options, want string }{
		{"", ""},
		{"--appendonly no", "persistence"},
		{"--maxmemory 64mb --maxmemory-policy allkeys-lru", "evict"},
	} {
		server, err := servers.StartRedis(t.Context(), strings.Fields(test.options)...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Stop)
		a := r.Start("a", "REDIS_URL="+server.URL)
		a.AwaitLog(1, rig.LogAssigned)
		a.Stop()
		for _, word := range []string{"persistence", "evict"} {
			if warned := len(a.Log().Find("", rig.Complaint, rig.Mentions(word))) > 0; warned != (word == test.want) {
				t.Errorf("with the options %q, a warning mentions %q: %t", test.options, word, warned)
			}
		}
	}
}
