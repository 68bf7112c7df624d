package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Backup copies the server's files to a new folder. The server is down meanwhile.
func (s *Store) Backup(ctx context.Context, folder string) error {
	if err := s.Kill(ctx); err != nil {
		return err
	}
	if err := copyFolder(ctx, s.dir, folder); err != nil {
		return err
	}
	return s.Restart(ctx)
}

// Restore kills the server and starts it on the files of a Backup. To a client,
// that is also a failover to a replica that had got no further.
func (s *Store) Restore(ctx context.Context, folder string) error {
	if err := s.Kill(ctx); err != nil {
		return err
	}
	// The folder itself stays, so that nobody else can take its name.
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.RemoveAll(filepath.Join(s.dir, entry.Name())); err != nil {
			return err
		}
	}
	if err := copyFolder(ctx, folder, s.dir); err != nil {
		return err
	}
	return s.Restart(ctx)
}

// copyFolder keeps owners and modes, which Postgres checks.
func copyFolder(ctx context.Context, from, to string) error {
	if out, err := exec.CommandContext(ctx, "cp", "--archive", "--no-target-directory", from, to).CombinedOutput(); err != nil {
		return fmt.Errorf("copy %s to %s: %w\n%s", from, to, err, out)
	}
	return nil
}
