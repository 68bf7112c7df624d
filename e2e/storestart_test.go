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
	printed := in.Log().String()
	requireMentions(t, command+" with "+variable, printed, texts...)
	return printed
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

func TestRedisWithoutPersistenceDrawsAWarning(t *testing.T) {
	t.Parallel()
	r := lab.New(t, exactlyOnceIn("redis"))
	for _, appendOnly := range []string{"yes", "no"} {
		r.Redis("CONFIG", "SET", "appendonly", appendOnly)
		a := r.Start("a")
		a.AwaitLog(1, rig.LogAssigned)
		a.Stop()
		if warned := len(a.Log().Find("", rig.Complaint, rig.Mentions("persistence"))) > 0; warned != (appendOnly == "no") {
			t.Errorf("with appendonly %s, a warning mentions persistence: %t", appendOnly, warned)
		}
	}
}
