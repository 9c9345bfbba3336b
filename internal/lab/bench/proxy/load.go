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
func (b *bed) load(routes []int, during func()) (outcome tally) {
	path := filepath.Join(b.t.TempDir(), "load.lua")
	require.NoError(b.t, os.WriteFile(path, script, 0o600))
	args := []string{"-t1", "-c32", "-d1h", "--timeout=10s", "-s", path, "http://" + proxyAddress, "--"}
	for _, route := range routes {
		args = append(args, host(route))
	}
	var output strings.Builder
	wrk := exec.CommandContext(b.t.ctx, "wrk", args...)
	wrk.Stdout, wrk.Stderr = &output, &output
	require.NoError(b.t, wrk.Start())
	during()
	require.NoError(b.t, wrk.Process.Signal(os.Interrupt))
	require.NoError(b.t, wrk.Wait(), "wrk: %s", &output)

	_, summary, _ := strings.Cut(output.String(), "summary")
	_, err := fmt.Sscan(summary, &outcome.requests, &outcome.failed, &outcome.took)
	require.NoError(b.t, err, "wrk: %s", &output)
	require.Positive(b.t, outcome.requests, "wrk: %s", &output)
	outcome.took *= time.Microsecond
	return outcome
}
