package servers

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/redis/go-redis/v9"
)

// StartRedis starts a server that stores each write before it answers. Options
// are redis-server's, and override that.
func StartRedis(ctx context.Context, options ...string) (*Store, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, errors.New("redis-server is not on PATH: install the redis-server package")
	}
	return startStore(ctx, "redis", func(s *Store) error {
		s.URL = "redis://" + s.addr() + "/0"
		s.command = func() *exec.Cmd {
			return exec.Command(program, slices.Concat([]string{"--bind", s.host, "--port", s.port,
				"--save", "", "--appendonly", "yes", "--appendfsync", "always", "--aclfile", "users.acl"}, options)...)
		}
		s.ping = func(ctx context.Context) error {
			// The client would log each refused connection.
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.addr())
			if err != nil {
				return err
			}
			client := redis.NewClient(&redis.Options{Addr: s.addr()})
			return errors.Join(conn.Close(), client.Ping(ctx).Err(), client.Close())
		}
		// ACL SAVE writes here, so that users outlive a restart.
		return os.WriteFile(filepath.Join(s.dir, "users.acl"), nil, 0o600)
	})
}

// StartRedisCluster starts one node of a Redis Cluster, with no slots.
func StartRedisCluster(ctx context.Context) (*Store, error) {
	// Left to itself, the cluster's bus takes a port that may not be free.
	socket, port, err := reservePort()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return StartRedis(ctx, "--cluster-enabled", "yes", "--cluster-port", port)
}
