package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// StartPrometheus starts a server that scrapes each HOST:PORT every second, as one job.
func StartPrometheus(ctx context.Context, job string, targets ...string) (*Store, error) {
	program, err := exec.LookPath("prometheus")
	if err != nil {
		return nil, errors.New("prometheus is not on PATH: install the prometheus package")
	}
	return startStore(ctx, "prometheus", func(s *Store) error {
		s.URL = "http://" + s.addr()
		s.command = func() *exec.Cmd {
			return exec.Command(program, "--config.file", "config.yaml", "--storage.tsdb.path", "data", "--web.listen-address", s.addr())
		}
		s.ping = func(ctx context.Context) error { return answersOK(ctx, s.URL+"/-/ready") }
		return os.WriteFile(filepath.Join(s.dir, "config.yaml"), fmt.Appendf(nil,
			"scrape_configs: [{job_name: %q, scrape_interval: 1s, static_configs: [{targets: ['%s']}]}]\n", job, strings.Join(targets, "','")), 0o600)
	})
}
