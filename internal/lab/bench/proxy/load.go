package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

//go:embed load.lua
var script []byte

// A tally is the outcome of one run of wrk.
type tally struct {
	requests, failed int
	took             time.Duration
}

func (t tally) perSecond() float64 { return float64(t.requests) / t.took.Seconds() }

// load sends requests for the routes' hosts on 32 connections while during runs.
func (b *bed) load(address string, routes []int, during func()) tally {
	var hosts []string
	for _, route := range routes {
		hosts = append(hosts, host(route))
	}
	return runWrk(b.t, "http://"+address+"/", 32, hosts, during)
}

func runWrk(t *scope, url string, connections int, hosts []string, during func()) (outcome tally) {
	path := filepath.Join(t.TempDir(), "load.lua")
	require.NoError(t, os.WriteFile(path, script, 0o600))
	args := append([]string{"-t1", fmt.Sprint("-c", connections), "-d1h", "--timeout=10s", "-s", path, url, "--"}, hosts...)
	var output strings.Builder
	wrk := exec.CommandContext(t.ctx, "wrk", args...)
	wrk.Stdout, wrk.Stderr = &output, &output
	require.NoError(t, wrk.Start())
	during()
	require.NoError(t, wrk.Process.Signal(os.Interrupt))
	require.NoError(t, wrk.Wait(), "wrk: %s", &output)

	_, summary, _ := strings.Cut(output.String(), "summary")
	_, err := fmt.Sscan(summary, &outcome.requests, &outcome.failed, &outcome.took)
	require.NoError(t, err, "wrk: %s", &output)
	require.Positive(t, outcome.requests, "wrk: %s", &output)
	outcome.took *= time.Microsecond
	return outcome
}
