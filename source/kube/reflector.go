package kube

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/routefeed/routefeed/internal/kube/kubeclient"
	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/source"
)

// pageTimeout is a little more than the server's own limit for a request.
const pageTimeout = 70 * time.Second

// A reflection is one run of client-go's Reflector: a list, streamed if the
// server can, and the watches that go on from it. It is both the Reflector's
// client and its store, so that listed objects go to the feed as they arrive.
type reflection struct {
	watcher *watcher
	client  *kubeclient.Client
	stop    context.CancelCauseFunc

	// listing is held while a page is read. The Reflector does that in a
	// goroutine that it does not wait for.
	listing  sync.Mutex
	listed   int
	streamed bool // whether a streaming list has been tried
	paged    bool // whether the list has fallen back to pages
	err      error

	endWatch context.CancelFunc
	silence  *time.Timer // ends a watch that does not open, or a stream that stalls
	resync   *time.Timer
}

// follow runs a Reflector until it fails or ctx ends. The error is never nil.
func follow(ctx context.Context, w *watcher, client *kubeclient.Client) (listed int, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	r := &reflection{watcher: w, client: client, stop: stop}
	err = cache.NewReflectorWithOptions(&cache.ListWatch{ListWithContextFunc: r.list, WatchFuncWithContext: r.watch}, nil, r, cache.ReflectorOptions{
		Name:            w.String(),
		TypeDescription: w.Kind.String(),
		Logger:          new(logr.FromContextOrDiscard(ctx)),
		// The first of these pauses cannot be cancelled.
		Backoff: pause.Schedule{First: 100 * time.Millisecond, Longest: 5 * time.Second}.Backoff(),
	}).ListAndWatchWithContext(ctx)

	cause := context.Cause(ctx)
	stop(nil)
	r.listing.Lock()
	defer r.listing.Unlock()
	r.closeWatch()
	if r.resync != nil {
		r.resync.Stop()
	}
	switch {
	case cause != nil:
		err = cause
	case err == nil:
		err = w.failure("watch", errors.New("the watch has ended"))
	case r.err != nil:
		err = r.err
	}
	return r.listed, err
}

// list stages a page, and shows the Reflector an empty one.
func (r *reflection) list(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	r.listing.Lock()
	defer r.listing.Unlock()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if opts.Continue == "" {
		r.paged = true
		r.closeWatch()
		r.watcher.store.begin(r.client.Version)
	}
	// The Reflector's "0" would turn paging off, and allow a stale answer.
	opts.ResourceVersion = ""
	if opts.Limit > 0 { // it asks for all at once only when paging has expired
		opts.Limit = pageSize
	}
	ctx, cancel := context.WithTimeout(ctx, max(pageTimeout, r.watcher.server.Timeout))
	defer cancel()
	objects, page, err := r.client.List(ctx, r.watcher.namespace, r.narrow(opts))
	if err != nil {
		r.err = r.watcher.failure("list", err)
		return nil, err
	}
	for _, obj := range objects {
		r.watcher.store.stage(obj)
	}
	r.listed += len(objects)
	return &metav1.List{ListMeta: page}, nil
}

// errNoWatch hides the cause from the Reflector, which would retry a refused
// connection for ever, in silence and deaf to cancellation.
var errNoWatch = errors.New("the watch did not open")

func (r *reflection) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	streaming := opts.SendInitialEvents != nil
	if streaming {
		if r.streamed {
			return nil, errNoWatch // a stream that broke off is followed by pages
		}
		r.streamed = true
		r.watcher.store.begin(r.client.Version)
	}
	w, err := r.open(ctx, opts)
	// A server that cannot be reached has refused nothing, so the watch can go on
	// where it ended, and spare that server a list.
	for pauses := watchPauses.Backoff(); !streaming && r.resumes(err) && pause.Sleep(ctx, pauses.Step()); {
		if w, err = r.open(ctx, opts); r.resumes(err) && ctx.Err() == nil {
			r.watcher.progress.down(r.watcher, r.watcher.failure("watch", err))
		}
	}
	if err != nil {
		r.err = r.watcher.failure("watch", err)
		return nil, errNoWatch
	}
	if !streaming {
		r.caughtUp()
	}
	return w, nil
}

// resumes reports whether the same watch is worth another try. A start never waits.
func (r *reflection) resumes(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if answered && !slices.Contains([]int32{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable}, status.ErrStatus.Code) {
		return false
	}
	return err != nil && r.watcher.progress.complete()
}

func (r *reflection) open(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	r.closeWatch()
	timeout := r.watcher.server.Timeout
	ctx, r.endWatch = context.WithTimeout(ctx, time.Duration(*opts.TimeoutSeconds)*time.Second+timeout)
	r.silence = time.AfterFunc(timeout, r.endWatch)
	w, err := r.client.Watch(ctx, r.watcher.namespace, r.narrow(opts))
	if errors.Is(err, context.Canceled) {
		err = errors.New("no answer in time")
	}
	return w, err
}

func (r *reflection) narrow(opts metav1.ListOptions) metav1.ListOptions {
	opts.LabelSelector, opts.FieldSelector = r.watcher.selector, r.watcher.Fields
	return opts
}

func (r *reflection) closeWatch() {
	if r.endWatch != nil {
		r.silence.Stop()
		r.endWatch()
	}
}

// caughtUp is called when the list is in the feed and a watch is open.
func (r *reflection) caughtUp() {
	r.silence.Stop()
	r.watcher.up()
	if interval := r.watcher.resync; interval > 0 && r.resync == nil {
		r.resync = time.AfterFunc(wait.Jitter(interval, 0.1), func() { r.stop(errResync) })
	}
}

// Transformer implements [cache.TransformingStore]. The Reflector calls it for
// each object of a streaming list, and keeps the result until Replace.
func (r *reflection) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) {
		r.silence.Stop() // the time that the feed takes is not the server's
		r.watcher.store.stage(obj.(source.Object))
		r.listed++
		r.silence.Reset(r.watcher.server.Timeout)
		key, _ := identify(obj.(source.Object))
		return key, nil
	}
}

// Replace implements [cache.ReflectorStore]. The objects are staged already.
func (r *reflection) Replace(keys []any, _ string) error {
	if r.paged {
		r.watcher.store.commit()
		return nil
	}
	r.silence.Stop()
	// A stream may delete an object again before it ends its list.
	alive := make(map[types.NamespacedName]bool, len(keys))
	for _, key := range keys {
		alive[key.(types.NamespacedName)] = true
	}
	r.watcher.store.keepStaged(alive)
	r.watcher.store.commit()
	r.caughtUp()
	return nil
}

// Add implements [cache.ReflectorStore].
func (r *reflection) Add(obj any) error { return r.Update(obj) }

// Update implements [cache.ReflectorStore].
func (r *reflection) Update(obj any) error {
	r.watcher.store.put(obj.(source.Object))
	return nil
}

// Delete implements [cache.ReflectorStore].
func (r *reflection) Delete(obj any) error {
	r.watcher.store.delete(obj.(source.Object))
	return nil
}

// Resync implements [cache.ReflectorStore]. There is no cache to replay.
func (r *reflection) Resync() error { return nil }
