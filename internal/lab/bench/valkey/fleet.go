package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/memory"
	valkeysink "github.com/routefeed/routefeed/sink/valkey"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	valkeysource "github.com/routefeed/routefeed/source/valkey"
)

const patience = 5 * time.Minute

// A fleet is a publisher and its readers.
type fleet struct {
	ctx     context.Context
	url     string
	source  *feedtest.Source
	table   *memory.Table
	readers []*memory.Table
	// versions counts the changes of each route, which leads to another Service with each.
	versions []int
}

func newFleet(ctx context.Context, url string) *fleet {
	f := &fleet{ctx: ctx, url: url, table: memory.New(), versions: make([]int, *routes)}
	var events []source.Event
	for i := range services() {
		events = append(events, source.Put(kinds.Service.Kind, &corev1.Service{
			ObjectMeta: meta(fmt.Sprint("service-", i)), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http", Port: 80}}},
		}))
	}
	for i := range *routes {
		events = append(events, f.ingress(i))
	}
	f.source = feedtest.NewSource(events...)
	return f
}

func services() int { return *routes / 10 }

func host(i int) string { return fmt.Sprintf("app-%d.test", i) }

func (f *fleet) service(i int) string { return fmt.Sprint("service-", (i+f.versions[i])%services()) }

func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: "default", Name: name, UID: types.UID(fmt.Sprintf("%036s", name)), Generation: 1,
		CreationTimestamp: metav1.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
	}
}

func (f *fleet) ingress(i int) source.Event {
	paths := []networkingv1.HTTPIngressPath{{
		Path: "/", PathType: new(networkingv1.PathTypePrefix),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: f.service(i), Port: networkingv1.ServiceBackendPort{Number: 80}}},
	}}
	return source.Put(kinds.Ingress.Kind, &networkingv1.Ingress{ObjectMeta: meta(fmt.Sprint("app-", i)), Spec: networkingv1.IngressSpec{
		Rules: []networkingv1.IngressRule{{Host: host(i), IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{Paths: paths}}}},
	}})
}

func newFeed(opts ...routefeed.Option) *routefeed.Feed {
	return measure.Must(routefeed.New(append(opts, routefeed.WithLogger(slog.New(slog.DiscardHandler)))...))
}

func (f *fleet) startPublisher() {
	feed := newFeed(routefeed.From(f.source, routefeed.Named("bench")), routefeed.To(measure.Must(valkeysink.New(f.url))), routefeed.To(f.table))
	measure.Check(feed.Start(f.ctx))
	for deadline := time.Now().Add(patience); !feed.Status().Sinks[0].Synced; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			log.Panicf("the feed is not published: %s", feed.Status().Sinks[0].Error)
		}
	}
}

func (f *fleet) startReaders(n int) {
	var starting sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		table := memory.New()
		feed := newFeed(routefeed.From(measure.Must(valkeysource.New(f.url))), routefeed.To(table))
		f.readers = append(f.readers, table)
		starting.Go(func() {
			if errs[i] = feed.Start(f.ctx); errs[i] == nil && table.Len() != *routes {
				errs[i] = fmt.Errorf("a reader is ready with %d routes", table.Len())
			}
		})
	}
	starting.Wait()
	measure.Check(errors.Join(errs...))
}

// change changes n routes in one step, and returns each reader's lag.
func (f *fleet) change(first, n int) []time.Duration {
	var events []source.Event
	for i := first; i < first+n; i++ {
		f.versions[i]++
		events = append(events, f.ingress(i))
	}
	probe, want := host(first+n-1), []string{f.service(first + n - 1)}
	ctx, cancel := context.WithTimeout(f.ctx, patience)
	defer cancel()
	return race(func() { f.source.Send(events...) }, func(reader int) error {
		for table := f.readers[reader]; ; {
			changed := table.Changed()
			if got, err := table.Get(probe, "/"); err != nil || slices.Equal(got, want) {
				return err // a route that is missing for a moment is a wrong answer
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}

// race returns the time from the start of send until await has returned for each reader.
func race(send func(), await func(reader int) error) []time.Duration {
	ends, errs := make([]time.Time, *readers), make([]error, *readers)
	var ready, done sync.WaitGroup
	ready.Add(*readers)
	for i := range *readers {
		done.Go(func() {
			ready.Done()
			errs[i] = await(i)
			ends[i] = time.Now()
		})
	}
	ready.Wait()
	time.Sleep(2 * time.Millisecond) // for the readers to be back in their XREAD
	start := time.Now()
	send()
	done.Wait()
	measure.Check(errors.Join(errs...))
	lags := make([]time.Duration, len(ends))
	for i, end := range ends {
		lags[i] = end.Sub(start)
	}
	return lags
}
