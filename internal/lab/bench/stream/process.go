package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

const manifests = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/bench}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
 spec: {gatewayClassName: edge, listeners: [{name: db, port: 8000, protocol: TCP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: TCPRoute, metadata: {name: db},
 spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: db, port: 9000}]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{port: 9000}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: db, labels: {kubernetes.io/service-name: db}},
 addressType: IPv4, ports: [{port: 9000}], endpoints: [{addresses: [127.0.0.1]}]}
`

const haproxyConfig = `
global
  maxconn %d
defaults
  mode tcp
  timeout connect 5s
  timeout client 1h
  timeout server 1h
listen db
  bind 127.0.0.1:8001
  server db 127.0.0.1:9000
`

// A process is a proxy under measurement.
type process struct {
	*exec.Cmd
	address string
}

func limit() int { return *idle + 1000 }

func startRoutefeed(command, dir string) (*process, error) {
	path := filepath.Join(dir, "routes.yaml")
	if err := os.WriteFile(path, []byte(manifests), 0o600); err != nil {
		return nil, err
	}
	return start("127.0.0.1:8000", command, "proxy", "-f", path, "--controller-name", "example.com/bench", "--address", "127.0.0.1", "--max-connections", strconv.Itoa(limit()))
}

func startHAProxy(dir string) (*process, error) {
	program, err := testcluster.Program("haproxy")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "haproxy.cfg")
	if err := os.WriteFile(path, fmt.Appendf(nil, haproxyConfig, limit()), 0o600); err != nil {
		return nil, err
	}
	return start("127.0.0.1:8001", program, "-db", "-f", path)
}

// start returns once the backend answers through the proxy.
func start(address, program string, args ...string) (*process, error) {
	var output bytes.Buffer
	p := &process{exec.Command(program, args...), address}
	p.Env, p.Stdout, p.Stderr = []string{}, &output, &output // both run with their defaults
	if err := p.Start(); err != nil {
		return nil, err
	}
	for range 300 {
		if conn, err := ask(address, wantEcho); err == nil {
			return p, conn.Close()
		}
		time.Sleep(100 * time.Millisecond)
	}
	p.stop()
	return nil, fmt.Errorf("%s does not serve %s:\n%s", program, address, &output)
}

func (p *process) stop() {
	_ = p.Process.Kill()
	_ = p.Wait() // reports the signal
}

// cpu returns the processor time so far. /proc has it only in steps of 10 ms.
func (p *process) cpu() time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(int32(^p.Process.Pid<<3|2), &spent) // if the proxy has exited, the load fails
	return time.Duration(spent.Nano())
}

// resident returns the resident memory in kB.
func (p *process) resident() (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.Process.Pid))
	if err != nil {
		return 0, err
	}
	var size, pages float64
	_, err = fmt.Sscan(string(text), &size, &pages)
	return pages * float64(os.Getpagesize()) / 1e3, err
}
