package rig

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// Child is another run of this program.
type Child struct {
	cmd   *exec.Cmd
	stdin io.Closer
	// Lines is its standard output, closed when it has exited.
	Lines <-chan string
}

// Start runs this program again with other arguments, until ctx ends at most.
func Start(ctx context.Context, args ...string) (*Child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	lines := make(chan string, 1024)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(stdout); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return &Child{cmd: cmd, stdin: stdin, Lines: lines}, nil
}

// Kill gives the child no chance to clean up, and returns its unread lines.
func (c *Child) Kill() []string {
	_ = c.cmd.Process.Kill() // fails only if it has exited already
	lines, _ := c.wait()
	return lines
}

// Stop asks the child to stop, and returns its unread lines once it has.
func (c *Child) Stop() ([]string, error) {
	_ = c.stdin.Close()
	return c.wait()
}

func (c *Child) wait() ([]string, error) {
	var lines []string
	for line := range c.Lines {
		lines = append(lines, line)
	}
	if err := c.cmd.Wait(); err != nil {
		return lines, fmt.Errorf("the child process failed: %w", err)
	}
	return lines, nil
}

// UntilStopped returns, in a child, a context that ends when its parent calls
// Stop or dies.
func UntilStopped(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return ctx
}
