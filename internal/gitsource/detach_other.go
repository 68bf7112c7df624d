//go:build !unix

package gitsource

import "os/exec"

// detach does nothing here, so a question from ssh ends only with the time limit.
func detach(*exec.Cmd) {}
