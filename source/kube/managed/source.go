package managed

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/routefeed/routefeed/source"
)

// crdPoll is how often the server is asked for a kind that it lacks.
const crdPoll = 2 * time.Second

// An Option configures a [Source].
type Option func(*cached)

// WithSyncTimeout sets how long the cache may take to list a kind. The default is
// two minutes, as for the manager's controllers.
func WithSyncTimeout(d time.Duration) Option { return func(c *cached) { c.syncTimeout = d } }

// Source returns a source that reads the cache of a manager, so that the feed and
// the controllers share one watch for each kind. The cache's namespaces, selectors
// and transforms apply.
//
// A kind is read in its Go type if the manager's scheme has one, and else
// unstructured. One whose CRD is absent counts as empty until that is installed.
// While the API server is away the cache keeps its objects, and tells nobody.
func Source(mgr cluster.Cluster, opts ...Option) source.Source {
	c := &cached{cluster: mgr, syncTimeout: 2 * time.Minute}
	for _, opt := range opts {
		opt(c)
	}
	return c
}

type cached struct {
	cluster     cluster.Cluster
	syncTimeout time.Duration
}

func (c *cached) Run(ctx context.Context, stream *source.Stream) error {
	if len(stream.Watches) == 0 {
		stream.Send(source.Complete(source.Kind{}))
		return nil
	}
	group, running := errgroup.WithContext(ctx)
	for _, w := range stream.Watches {
		group.Go(func() error {
			if err := c.follow(running, w.Resource, stream); err != nil {
				return fmt.Errorf("read %v from the manager's cache: %w", w.Kind, err)
			}
			return nil
		})
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// follow sends the objects of one kind until ctx ends.
func (c *cached) follow(ctx context.Context, r source.Resource, stream *source.Stream) error {
	kind, err := c.served(r)
	if meta.IsNoMatchError(err) {
		kind, err = c.awaitCRD(ctx, r, stream)
	}
	if err != nil {
		return err
	}
	informer, err := c.cluster.GetCache().GetInformer(ctx, c.objectFor(r, kind), cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	events := &relay{kind: r.Kind, version: kind.Version, send: stream.Send}
	registration, err := informer.AddEventHandler(events)
	if err != nil {
		return err
	}
	defer events.close()
	defer informer.RemoveEventHandler(registration) //nolint:errcheck // it fails only for another's handler

	listing, cancel := context.WithTimeout(ctx, c.syncTimeout)
	defer cancel()
	if !toolscache.WaitForCacheSync(listing.Done(), registration.HasSynced) {
		return fmt.Errorf("it has no list after %v; the manager must run, and have the rights to list and watch %s", c.syncTimeout, r.Plural)
	}
	stream.Send(source.Complete(r.Kind))
	<-ctx.Done()
	return nil
}

// served returns the kind in the first of its versions that the server has.
func (c *cached) served(r source.Resource) (schema.GroupVersionKind, error) {
	err := errors.New("the resource names no version")
	for _, version := range r.Versions {
		kind := schema.GroupVersionKind{Group: r.Kind.Group, Version: version, Kind: r.Kind.Kind}
		if _, err = c.cluster.GetRESTMapper().RESTMapping(kind.GroupKind(), version); !meta.IsNoMatchError(err) {
			return kind, err
		}
	}
	return schema.GroupVersionKind{}, err
}

// awaitCRD calls the kind empty, and polls for it. A server that is starting
// denies the CRDs which it has yet to load, so only a ready one is believed.
func (c *cached) awaitCRD(ctx context.Context, r source.Resource, stream *source.Stream) (kind schema.GroupVersionKind, _ error) {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(c.cluster.GetConfig(), c.cluster.GetHTTPClient())
	if err != nil {
		return kind, err
	}
	empty, deadline := false, time.Now().Add(c.syncTimeout)
	err = wait.PollUntilContextCancel(ctx, crdPoll, true, func(ctx context.Context) (bool, error) {
		var unready, err error
		if !empty {
			unready = server.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		}
		switch kind, err = c.served(r); {
		case err == nil || empty:
		case unready == nil && meta.IsNoMatchError(err):
			empty = true
			stream.Send(source.Complete(r.Kind))
		case time.Now().After(deadline):
			return false, errors.Join(unready, err)
		}
		return err == nil, nil
	})
	return kind, err
}

// objectFor returns what the manager's controllers would ask the cache for.
func (c *cached) objectFor(r source.Resource, kind schema.GroupVersionKind) client.Object {
	var obj client.Object = &unstructured.Unstructured{}
	if _, onlyMetadata := r.Object.(*metav1.PartialObjectMetadata); onlyMetadata {
		obj = &metav1.PartialObjectMetadata{}
	} else if known, err := c.cluster.GetScheme().New(kind); err == nil {
		obj = known.(client.Object)
	}
	obj.GetObjectKind().SetGroupVersionKind(kind)
	return obj
}

// A relay turns an informer's notifications into events.
type relay struct {
	kind    source.Kind
	version string

	mu   sync.Mutex
	send func(...source.Event) // nil once closed
}

func (r *relay) OnAdd(obj any, _ bool) {
	put := source.Put(r.kind, obj.(source.Object))
	put.Version = r.version
	r.pass(put)
}

func (r *relay) OnUpdate(old, obj any) {
	if old != obj { // as it is in the cache's periodic resync
		r.OnAdd(obj, false)
	}
}

func (r *relay) OnDelete(obj any) {
	if name, err := toolscache.DeletionHandlingObjectToName(obj); err == nil {
		r.pass(source.Delete(r.kind, name.Namespace, name.Name))
	}
}

func (r *relay) pass(event source.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.send != nil {
		r.send(event)
	}
}

// close waits for an event on its way, which removing the handler does not.
func (r *relay) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.send = nil
}
