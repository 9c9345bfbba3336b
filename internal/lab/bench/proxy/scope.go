package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A scope is as much of a [testing.TB] as the test cluster and testify use.
type scope struct {
	testing.TB
	ctx      context.Context
	cleanups []func()
	failed   atomic.Bool
}

// within calls f, cleans up after it, and exits if it has failed.
func within(f func(*scope)) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	t := &scope{ctx: ctx}
	untilExit(func() { f(t) })
	stop()
	for _, cleanup := range slices.Backward(t.cleanups) {
		untilExit(cleanup)
	}
	if t.failed.Load() {
		os.Exit(1)
	}
}

func untilExit(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

func (*scope) Helper()                    {}
func (*scope) Name() string               { return "proxy" }
func (*scope) FailNow()                   { runtime.Goexit() }
func (t *scope) Context() context.Context { return t.ctx }
func (t *scope) Cleanup(f func())         { t.cleanups = append(t.cleanups, f) }

func (t *scope) Errorf(format string, args ...any) {
	t.failed.Store(true)
	log.Printf(format, args...)
}

func (t *scope) TempDir() string {
	dir, err := os.MkdirTemp("", "bench-proxy-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
