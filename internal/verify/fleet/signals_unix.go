//go:build unix

package fleet

import (
	"os"
	"syscall"
)

// Supported returns an error on a system whose processes cannot be paused.
func Supported() error { return nil }

var pauseSignal, resumeSignal os.Signal = syscall.SIGSTOP, syscall.SIGCONT

// ownGroup keeps a terminal's Ctrl-C from reaching a process before kgen does.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
