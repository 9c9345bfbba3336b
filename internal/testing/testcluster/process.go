package testcluster

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
)

// A process is a server that can be killed and started again.
type process struct {
	path   string
	args   []string
	output io.Writer

	cmd   *exec.Cmd
	ended chan struct{}
}

// start runs the program, and waits until ready succeeds or the program ends.
func (p *process) start(ready func() error) error {
	cmd, ended := exec.Command(p.path, p.args...), make(chan struct{})
	cmd.Stderr = p.output
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.ended = cmd, ended
	go func() {
		_ = cmd.Wait() // the state says how it ended
		close(ended)
	}()
	var early error
	late := await(func() error {
		select {
		case <-ended:
			early = fmt.Errorf("%s ended: %s", p.path, cmd.ProcessState)
			return nil
		default:
			return ready()
		}
	})
	return errors.Join(early, late)
}

// kill ends the program at once: a crash is what fault tests want, and it is quick.
func (p *process) kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.ended
	}
}

// freeAddress returns an unused address on loopback. Its port is below those
// that systems hand out, so that no connection takes it while its server is down.
func freeAddress() (address string, err error) {
	for range 100 {
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20000+rand.N(10000))); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", err
}
