//go:build !unix

package fleet

import (
	"errors"
	"os"
	"syscall"
)

// Supported returns an error on a system whose processes cannot be paused.
func Supported() error {
	return errors.New("verify sends SIGTERM and SIGSTOP, which this system lacks: run it on Linux or macOS, or under WSL")
}

var pauseSignal, resumeSignal os.Signal

func ownGroup() *syscall.SysProcAttr { return nil }
