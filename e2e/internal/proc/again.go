package proc

import "os/exec"

// Again starts the child's command line once more, with the same log.
func (p *Process) Again() (*Process, error) {
	cmd := exec.Command(p.cmd.Path, p.cmd.Args[1:]...)
	cmd.Dir, cmd.Env = p.cmd.Dir, p.cmd.Env
	return Start(cmd, p.log)
}
