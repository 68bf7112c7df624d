package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kgen/kgen/e2e/internal/proc"
	"github.com/kgen/kgen/e2e/internal/rig"
)

func TestTwoPackagesTurnAPostIntoOneEffect(t *testing.T) {
	t.Parallel()
	r, dir := lab.New(t, postgres), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/shop")); err != nil {
		t.Fatal(err)
	}
	// Without a prefix, these would stop either package.
	env := []string{"KGEN=" + lab.Builder.Kgen(), "DATABASE_URL=" + r.StoreURL, "WORKERS=none", "SHUTDOWN_TIMEOUT=never"}
	for _, prefix := range []string{"ORDERS_", "LEDGER_"} {
		env = append(env, prefix+"KAFKA_BROKERS="+strings.Join(lab.Servers.Kafka.Brokers, ","), prefix+"KAFKA_TOPIC="+r.Topic, prefix+"DATABASE_URL="+r.StoreURL)
	}
	env = append(env, "LEDGER_KAFKA_GROUP="+r.Group, "LEDGER_KAFKA_SESSION_TIMEOUT=5s")
	shell(t, dir, `go mod init example.com/shop
		"$KGEN" new internal/orders --layout package --env-prefix ORDERS --role producer --profile outbox --outbox postgres
		"$KGEN" new internal/ledger --layout package --env-prefix LEDGER --role consumer --semantics exactly-once --dedupe postgres
		go build -o shop .
		"$KGEN" regen --check ./...
		"$KGEN" doctor internal/ledger`, env...)

	first, addr := startShop(t, r, dir, append(env, "HOLD=order-10"))
	const orders = 20
	for n := range orders {
		response, err := http.Post(fmt.Sprintf("http://%s/orders/order-%d", addr, n), "", nil)
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("order %d: %v, %v", n, response, err)
		}
	}
	awaitOutput(r, first, `holding order-10`)
	first.Kill()

	// The group is put back, so that every order that was applied comes again.
	var beginning kadm.Offsets
	for partition := range r.Ends(r.Topic) {
		beginning.AddOffset(r.Topic, partition, 0, -1)
	}
	r.Await("the dead member to leave", func(ctx context.Context) error { return r.Admin.CommitAllOffsets(ctx, r.Group, beginning) })
	_, addr = startShop(t, r, dir, env)
	metrics := pages{r, addr}.await("/metrics", http.StatusOK,
		`kgen_records_total\{.*outcome="handled",service="ledger".* 10\n`, `kgen_records_total\{.*outcome="duplicate",service="ledger".* [1-9]\d\n`)
	if !strings.Contains(metrics, `service="orders"`) {
		t.Error("the metrics lack the package orders")
	}
	r.Drain()
	var postings, distinct int
	if err := r.DB.QueryRowContext(t.Context(), `SELECT count(*), count(DISTINCT name) FROM postings JOIN orders USING (name)`).Scan(&postings, &distinct); err != nil {
		t.Fatal(err)
	}
	if postings != orders || distinct != orders {
		t.Errorf("%d orders have %d postings, of %d of them", orders, postings, distinct)
	}
	shell(t, dir, `"$KGEN" verify internal/ledger`, env...)
}

func startShop(t *testing.T, r *rig.Rig, dir string, env []string) (_ *proc.Process, addr string) {
	cmd := exec.Command(filepath.Join(dir, "shop"))
	cmd.Env = env
	shop, err := proc.Start(cmd, filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(shop.Kill)
	return shop, awaitOutput(r, shop, `listening on (\S+)`)[1]
}

func awaitOutput(r *rig.Rig, p *proc.Process, pattern string) (match []string) {
	r.Await(pattern, func(context.Context) error {
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.Tail(1000)); match == nil {
			return fmt.Errorf("the log has:\n%s", p.Tail(20))
		}
		return nil
	})
	return match
}
