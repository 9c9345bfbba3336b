// Package valkeyserver runs a real valkey-server on loopback, for tests and
// benchmarks. It saves nothing unless it is told to.
package valkeyserver

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"
)

// A Server is a valkey-server.
type Server struct {
	// Address has a fixed port. The server has a Unix socket too, which Do uses.
	Address string

	dir     string
	args    []string
	process *exec.Cmd
	ended   chan struct{}
}

// Launch starts a server with further arguments, in which "{port}" stands for
// its port. The caller must stop it.
func Launch(args ...string) (s *Server, err error) {
	s = &Server{}
	if s.dir, err = os.MkdirTemp("", "valkey-"); err != nil {
		return nil, err
	}
	for range 3 { // someone else may take the port first
		var free net.Listener
		if free, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			break
		}
		free.Close()
		s.Address, s.args = free.Addr().String(), nil
		for _, arg := range append([]string{"--bind", "127.0.0.1", "--port", "{port}", "--save", "", "--dir", s.dir, "--unixsocket", s.socket()}, args...) {
			if arg == "{port}" {
				arg = strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
			}
			s.args = append(s.args, arg)
		}
		if err = s.Restart(); err == nil {
			return s, nil
		}
	}
	os.RemoveAll(s.dir)
	return nil, err
}

// Start is [Launch] for a test. Under -short it skips the test.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("needs valkey-server")
	}
	s, err := Launch(args...)
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) socket() string { return filepath.Join(s.dir, "socket") }

// URL returns the server's URL without TLS.
func (s *Server) URL() string { return "valkey://" + s.Address }

// Restart starts a killed server again, with what it was last told to save.
func (s *Server) Restart() error {
	log := filepath.Join(s.dir, "log")
	process, ended := exec.Command("valkey-server", append(s.args, "--logfile", log)...), make(chan struct{})
	if err := process.Start(); err != nil {
		return fmt.Errorf("%w; `make e2e` installs it", err)
	}
	s.process, s.ended = process, ended
	go func() {
		_ = process.Wait() // it is always killed
		close(ended)
	}()
	for deadline := time.After(time.Minute); ; {
		_, err := s.Do("PING")
		if reply, ok := errors.AsType[redis.Error](err); err == nil || ok && reply[:6] == "NOAUTH" {
			return nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-ended:
		case <-deadline:
			s.Kill()
		}
		text, _ := os.ReadFile(log)
		return fmt.Errorf("start valkey-server: %w\n%s", err, text)
	}
}

// Signal sends the server a signal, such as SIGSTOP.
func (s *Server) Signal(signal os.Signal) error { return s.process.Process.Signal(signal) }

// Kill ends the server without letting it save.
func (s *Server) Kill() {
	_ = s.process.Process.Kill() // it may have ended
	<-s.ended
}

// Stop kills the server and removes its files.
func (s *Server) Stop() {
	s.Kill()
	os.RemoveAll(s.dir)
}

// Do runs a command on a connection of its own, as the default user.
func (s *Server) Do(command string, args ...any) (any, error) {
	conn, err := redis.Dial("unix", s.socket(), redis.DialReadTimeout(time.Minute))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}
