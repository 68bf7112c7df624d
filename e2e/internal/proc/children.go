package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kgen/kgen/e2e/internal/await"
)

// KillWithChildren is Kill for a server that forks, and whose children would
// otherwise go on for a while. It returns when all have ended.
func (p *Process) KillWithChildren(ctx context.Context) error {
	// Stopped, it forks no more and reaps none, so its children keep their ids.
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	defer p.Kill()
	return await.Until(ctx, time.Minute, func(context.Context) error {
		if state, _ := status(p.PID()); state != "T" {
			return errors.New("the server has not stopped")
		}
		children, err := liveChildren(p.PID())
		for _, child := range children {
			err = errors.Join(err, syscall.Kill(child, syscall.SIGKILL), fmt.Errorf("its child %d still runs", child))
		}
		return err
	})
}

func liveChildren(pid int) ([]int, error) {
	entries, err := os.ReadDir("/proc")
	var children []int
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			if state, parent := status(id); parent == pid && state != "Z" {
				children = append(children, id)
			}
		}
	}
	return children, err
}

// status returns a process's state and parent, or zero values if it has gone.
func status(pid int) (state string, parent int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// They follow the program's name, which is in brackets and may hold anything.
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < 2 {
		return "", 0
	}
	parent, _ = strconv.Atoi(fields[1])
	return fields[0], parent
}
