package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

// A program starts a proxy of the cluster on an address.
type program func(address string) *process

func (b *bed) startRoutefeed(address string) *process {
	return b.start(command, "proxy", "--listen", address)
}

// startTraefik turns on the one provider that the case needs, with no delay.
func (b *bed) startTraefik(address string) *process {
	path, err := testcluster.Program("traefik")
	require.NoError(b.t, err)
	provider := map[string]string{ingresses: "kubernetesingress", httpRoutes: "kubernetesgateway"}[b.kind]
	args := []string{
		"--global.checknewversion=false",
		"--global.sendanonymoususage=false",
		"--entrypoints.web.address=" + address,
		"--providers.providersthrottleduration=0s",
		"--providers." + provider,
	}
	if *fastProxy {
		args = append(args, "--experimental.fastproxy")
	}
	return b.start(path, args...)
}

// A process is a proxy under measurement.
type process struct {
	t    *scope
	pid  int
	stop func()
}

func (b *bed) start(path string, args ...string) *process {
	return start(b.t, []string{"KUBECONFIG=" + b.kubeconfig}, path, args...)
}

func start(t *scope, env []string, path string, args ...string) *process {
	var output bytes.Buffer
	cmd := exec.Command(path, args...)
	// Nothing else is passed on, so that both run with their defaults.
	cmd.Env = append([]string{}, env...)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(t, cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // reports the signal
		if t.failed.Load() {
			log.Printf("the output of %s ends with:\n%s", path, output.Bytes()[max(0, output.Len()-2000):])
		}
	})
	t.Cleanup(stop)
	return &process{t, cmd.Process.Pid, stop}
}

// cpu returns the processor time so far. /proc has it only in steps of 10 ms.
func (p *process) cpu() time.Duration {
	var spent unix.Timespec
	clock := int32(^p.pid<<3 | 2) // as clock_getcpuclockid(3) makes it
	require.NoError(p.t, unix.ClockGettime(clock, &spent))
	return time.Duration(spent.Nano())
}

// settle waits until the process is idle, so that no work spills from one
// measurement into the next.
func (p *process) settle() {
	for range 100 {
		before := p.cpu()
		if time.Sleep(300 * time.Millisecond); p.cpu()-before < 5*time.Millisecond {
			return
		}
	}
	require.Fail(p.t, "the proxy does not come to rest")
}

// peak returns the most resident memory so far, in MB.
func (p *process) peak() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	require.NoError(p.t, err)
	found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	require.NotNil(p.t, found, "the proxy has exited")
	kibibytes, err := strconv.ParseFloat(string(found[1]), 64)
	require.NoError(p.t, err)
	return kibibytes * 1024 / 1e6
}
