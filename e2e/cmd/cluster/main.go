// Command cluster keeps the tests' servers up until it is interrupted, and
// prints the variables that point the tests, or a service, at them.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/kgen/kgen/e2e/servers"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	set, err := servers.Open(ctx)
	if err != nil {
		return err
	}
	defer set.Stop()

	brokers := strings.Join(set.Kafka.Brokers, ",")
	fmt.Printf("export %s=%s %s='%s' %s=%s %s=%s\n", servers.BrokersVar, brokers,
		servers.PostgresURLVar, set.Postgres.URL, servers.MySQLURLVar, set.MySQL.URL, servers.RedisURLVar, set.Redis.URL)
	fmt.Printf("export KAFKA_BROKERS=%s DATABASE_URL='%s' REDIS_URL=%s\n", brokers, set.Postgres.URL, set.Redis.URL)
	fmt.Printf("# Up until Ctrl-C, or: kill %d\n", os.Getpid())
	<-ctx.Done()
	return nil
}
