//go:build unix

package gitsource

import (
	"os/exec"
	"syscall"
)

// detach takes the terminal from cmd, so that ssh fails where it would ask, and makes a
// cancellation end its children too.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
