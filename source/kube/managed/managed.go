// Package managed runs a feed in a controller-runtime manager, and shares the
// manager's cache, election, metrics and probes:
//
//	feed, err := routefeed.New(routefeed.From(managed.Source(mgr)), routefeed.To(table))
//	if err != nil { ... }
//	err = managed.Add(mgr, "routes", feed)
//
// No other package of routefeed links controller-runtime into a program.
package managed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	managermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/metrics"
)

// A Feed is a *routefeed.Feed that has not been started.
type Feed interface {
	manager.Runnable
	Warmup(context.Context) error
	Wait() error
	Status() sink.Status
}

// Add has the manager run the feed on every replica, and its leader-only sinks on
// the manager's leader. The manager is ready only while the feed is, stops if the
// feed fails, and waits for it to drain.
//
// The name is that of the readiness check, and the label "feed" of the metrics.
// It must be unique in the process. Call Add before the manager starts.
func Add(mgr manager.Manager, name string, feed Feed) error {
	registry := prometheus.WrapRegistererWith(prometheus.Labels{"feed": name}, managermetrics.Registry)
	collector := metrics.New(feed.Status)
	if err := registry.Register(collector); err != nil {
		return fmt.Errorf("add the metrics of the feed %q: %w", name, err)
	}
	end := atStop(func() {
		_ = feed.Wait() // the manager has the error from Warmup
		registry.Unregister(collector)
	})
	err := mgr.AddReadyzCheck(name, func(*http.Request) error { return readiness(feed.Status()) })
	if err == nil {
		err = mgr.Add(feed)
	}
	if err == nil {
		err = mgr.Add(end)
	}
	if err != nil {
		registry.Unregister(collector)
		return fmt.Errorf("add the feed %q: %w", name, err)
	}
	return nil
}

func readiness(s sink.Status) error {
	switch {
	case s.Ready:
		return nil
	case len(s.Waiting) > 0:
		return fmt.Errorf("waiting for %s", strings.Join(s.Waiting, ", "))
	}
	return errors.New("the feed is not running")
}

// atStop runs on every replica as the manager stops, before its cache does. The
// manager would not wait for a Warmup.
type atStop func()

func (atStop) NeedLeaderElection() bool { return false }

func (f atStop) Start(ctx context.Context) error {
	<-ctx.Done()
	f()
	return nil
}
