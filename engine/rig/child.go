package rig

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// child is another run of this program.
type child struct {
	cmd   *exec.Cmd
	stdin io.Closer
	lines <-chan string // its standard output, closed when it has exited
}

// startChild runs this program again, with more variables and other arguments.
// The child is killed when ctx ends.
func startChild(ctx context.Context, env []string, args ...string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env, cmd.Stderr = append(cmd.Environ(), env...), os.Stderr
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
	return &child{cmd: cmd, stdin: stdin, lines: lines}, nil
}

// await is the function of that name, for a child that prints nothing. It gives up if the child exits.
func (c *child) await(ctx context.Context, what string, done func() (bool, error)) error {
	return await(ctx, what, func() (bool, error) {
		select {
		case <-c.lines:
			return false, fmt.Errorf("waiting for %s: the child process has stopped", what)
		default:
			return done()
		}
	})
}

// kill gives the child no chance to clean up, and returns its unread lines.
func (c *child) kill() []string {
	_ = c.cmd.Process.Kill() // fails only if it has exited already
	lines, _ := c.wait()
	return lines
}

// stop asks the child to stop, and returns its unread lines once it has.
func (c *child) stop() ([]string, error) {
	_ = c.stdin.Close()
	return c.wait()
}

func (c *child) wait() ([]string, error) {
	var lines []string
	for line := range c.lines {
		lines = append(lines, line)
	}
	if err := c.cmd.Wait(); err != nil {
		return lines, fmt.Errorf("the child process failed: %w", err)
	}
	return lines, nil
}

// untilStopped returns, in a child, a context that ends when its parent calls
// stop or dies.
func untilStopped(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return ctx
}
