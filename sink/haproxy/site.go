package haproxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var errRefused = errors.New("HAProxy refuses the config")

// A site is what outlasts each process: the ports, and a folder that only this
// user can enter.
type site struct {
	config    *Config
	program   string
	folder    string
	ports     []*os.File
	addresses []net.Addr
	processes sync.WaitGroup
}

func openSite(config *Config) (_ *site, err error) {
	s := &site{config: config}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if s.program, err = exec.LookPath(config.Program); err != nil {
		return nil, fmt.Errorf("%w; install HAProxy 2.6 or later", err)
	}
	if s.program, err = filepath.Abs(s.program); err != nil {
		return nil, err
	}
	for _, p := range config.Ports {
		port, address, err := listen("tcp", p.Address)
		if err != nil {
			return nil, err
		}
		s.ports, s.addresses = append(s.ports, port), append(s.addresses, address)
	}
	s.folder, err = os.MkdirTemp("", "haproxy")
	return s, err
}

// close waits for the processes, which must have been told to drain.
func (s *site) close() {
	for _, port := range s.ports {
		_ = port.Close()
	}
	s.processes.Wait()
	_ = os.RemoveAll(s.folder)
}

// write puts files in a new folder.
func (s *site) write(files map[string]string) (folder string, err error) {
	if folder, err = os.MkdirTemp(s.folder, ""); err != nil {
		return "", err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			return "", errors.Join(err, os.RemoveAll(folder))
		}
	}
	return folder, nil
}

func (s *site) check(ctx context.Context, folder string, inherited []*os.File) error {
	cmd := exec.CommandContext(ctx, s.program, "-c", "-f", configFile)
	cmd.Dir, cmd.ExtraFiles = folder, inherited
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran && ctx.Err() == nil {
		return fmt.Errorf("%w: %.2000s", errRefused, strings.Join(strings.Fields(string(out)), " "))
	}
	return err
}

func (s *site) checkOnly(ctx context.Context, files map[string]string) error {
	folder, err := s.write(files)
	if err != nil {
		return err
	}
	return errors.Join(s.check(ctx, folder, nil), os.RemoveAll(folder))
}

// spareSlots is the least number of Services that can be added without a reload.
const spareSlots = 256

// start returns a process that serves the world. Until it does, nothing has changed.
// If it ends without having been told to, died is signalled.
func (s *site) start(ctx context.Context, w *world, logger *slog.Logger, died chan<- struct{}) (_ *process, err error) {
	p := &process{plan: newPlan(s.config), ended: make(chan struct{})}
	p.parts = p.draft(w, &news{everyHost: true}, logger)
	p.loadedSlots = p.slots + max(spareSlots, p.slots/4)
	files := p.files(w, p.loadedSlots)
	p.fresh, p.loadedChains, p.loadedPools, p.loadedFiles = nil, len(p.chains), len(p.pools)-p.slots, map[string]string{}
	for name := range maps.Keys(files) {
		p.loadedFiles[name] = digest(files[name])
	}
	folder, err := s.write(files)
	if err != nil {
		return nil, err
	}
	defer func() {
		if p.cmd == nil || p.cmd.Process == nil {
			_ = os.RemoveAll(folder)
		}
	}()
	p.socket = filepath.Join(folder, "socket")
	socket, _, err := listen("unix", p.socket)
	if err != nil {
		return nil, err
	}
	inherited := append([]*os.File{socket}, s.ports...)
	if err = s.check(ctx, folder, inherited); err == nil {
		p.cmd = exec.Command(s.program, "-db", "-f", configFile)
		p.cmd.Dir, p.cmd.ExtraFiles, p.cmd.SysProcAttr, p.cmd.Stderr = folder, inherited, attributes(), &output{logger}
		err = p.cmd.Start()
	}
	_ = socket.Close() // so that a call fails once the process has ended
	if err != nil {
		return nil, err
	}
	s.processes.Go(func() {
		_ = p.cmd.Wait()
		_ = os.RemoveAll(folder)
		if close(p.ended); p.serving.Load() {
			select {
			case died <- struct{}{}:
			default:
			}
		}
	})
	if err := p.tell(ctx, func(*session) {}); err != nil {
		_ = p.cmd.Process.Kill()
		return nil, fmt.Errorf("start HAProxy: %w", err)
	}
	p.serving.Store(true)
	return p, nil
}

// output logs what HAProxy prints. Only alerts matter: it also warns of every pool
// that stops and of every server that changes.
type output struct{ logger *slog.Logger }

func (o *output) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "[ALERT]") && !strings.Contains(line, "no server available") {
			o.logger.Error("HAProxy alerts", "message", strings.TrimSpace(line))
		}
	}
	return len(text), nil
}
