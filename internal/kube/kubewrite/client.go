// Package kubewrite is the client that all plugins which write to a cluster
// share. Its errors name the request, and are [sink.Permanent] where sending
// the same object again cannot help. The tests of package apierrors, such as
// IsNotFound, work on them; that one holds only if the object is really gone. A
// write that somebody undoes again and again is put off, with [ErrUndone].
package kubewrite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubeclient"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Client writes to one API server. It connects when it is first used, and is
// safe for concurrent use. Objects have the Go type of their resource.
type Client struct {
	config  *rest.Config
	manager string
	brake   brake

	mu      sync.Mutex
	server  *kubeclient.Server
	clients map[clientKey]*kubeclient.Client
	term    <-chan struct{} // whose end closes the client
}

type clientKey struct {
	kind   source.Kind
	goType reflect.Type
}

// New returns a client whose writes and Events bear the name manager, such as
// "routefeed-status".
//
// Unless config sets a rate, there is none: [Client.Apply] bounds the requests
// in flight, and the server's own fairness does the rest.
func New(config *rest.Config, manager string) *Client {
	if config != nil && config.QPS == 0 {
		config = rest.CopyConfig(config)
		config.QPS = -1
	}
	return &Client{config: config, manager: manager}
}

// Close ends all requests and connections. Later requests connect again.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeLocked()
}

func (c *Client) closeLocked() {
	if c.server != nil {
		c.server.Close()
	}
	c.server, c.clients = nil, nil
}

// Raw returns r with unstructured objects, which lose no field in an update.
func Raw(r source.Resource) source.Resource {
	r.Object, r.List = nil, nil
	return r
}

// Get reads an object from the server.
func (c *Client) Get(ctx context.Context, r source.Resource, namespace, name string) (source.Object, error) {
	return c.do(ctx, "get", r, namespace, name, func(ctx context.Context, kc *kubeclient.Client) (source.Object, error) {
		return kc.Get(ctx, namespace, name)
	})
}

// Create creates obj and returns what the server stored.
func (c *Client) Create(ctx context.Context, r source.Resource, obj source.Object) (source.Object, error) {
	content, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, "create", r, obj.GetNamespace(), obj.GetName(), c.braked(r, obj.GetNamespace(), obj.GetName(), content,
		func(ctx context.Context, kc *kubeclient.Client) (source.Object, error) {
			return kc.Create(ctx, obj, metav1.CreateOptions{FieldManager: c.manager})
		}))
}

// Update replaces obj, or a subresource of it. Fields that the Go type lacks
// are lost: for the objects of others, use [Client.Modify].
func (c *Client) Update(ctx context.Context, r source.Resource, obj source.Object, subresource ...string) (source.Object, error) {
	return c.do(ctx, "update", r, obj.GetNamespace(), obj.GetName(), func(ctx context.Context, kc *kubeclient.Client) (source.Object, error) {
		return kc.Update(ctx, obj, metav1.UpdateOptions{FieldManager: c.manager}, subresource...)
	})
}

// Patch patches an object, or a subresource of it. A server-side apply takes
// fields over from other managers.
func (c *Client) Patch(ctx context.Context, r source.Resource, namespace, name string, kind types.PatchType, patch []byte, subresource ...string) (source.Object, error) {
	return c.patch(ctx, r, namespace, name, "", kind, patch, subresource...)
}

// patch takes the object's UID, so that a namesake's first write is no repeat.
func (c *Client) patch(ctx context.Context, r source.Resource, namespace, name, uid string, kind types.PatchType, patch []byte, subresource ...string) (source.Object, error) {
	opts := metav1.PatchOptions{FieldManager: c.manager}
	if kind == types.ApplyPatchType {
		opts.Force = new(true)
	}
	return c.do(ctx, "patch", r, namespace, name, c.braked(r, namespace, name, append([]byte(uid), patch...),
		func(ctx context.Context, kc *kubeclient.Client) (source.Object, error) {
			return kc.Patch(ctx, namespace, name, kind, patch, opts, subresource...)
		}))
}

// Delete deletes an object. One that is gone already is no error. If uid is
// set, another object of the same name counts as gone, and is left alone.
func (c *Client) Delete(ctx context.Context, r source.Resource, namespace, name, uid string) error {
	var opts metav1.DeleteOptions
	if uid != "" {
		opts.Preconditions = metav1.NewUIDPreconditions(uid)
	}
	_, err := c.do(ctx, "delete", r, namespace, name, c.braked(r, namespace, name, nil,
		func(ctx context.Context, kc *kubeclient.Client) (source.Object, error) {
			return nil, kc.Delete(ctx, namespace, name, opts)
		}))
	if apierrors.IsNotFound(err) || uid != "" && apierrors.IsConflict(err) {
		return nil
	}
	return err
}

type request func(context.Context, *kubeclient.Client) (source.Object, error)

func (c *Client) braked(r source.Resource, namespace, name string, content []byte, write request) request {
	if name == "" {
		return write // the server names each anew
	}
	return func(ctx context.Context, kc *kubeclient.Client) (obj source.Object, err error) {
		err = c.brake.do(source.JoinID(r.Kind.String(), namespace, name), content, func() error {
			obj, err = write(ctx, kc)
			return err
		})
		return obj, err
	}
}

func (c *Client) do(ctx context.Context, verb string, r source.Resource, namespace, name string, send request) (source.Object, error) {
	obj, err := c.try(ctx, r, send)
	if errors.Is(err, errVersionGone) {
		obj, err = c.try(ctx, r, send)
	}
	if err != nil {
		return nil, classify(fmt.Errorf("%s %s: %w", verb, source.Ref{Kind: r.Kind.Kind, Namespace: namespace, Name: name}, err))
	}
	return obj, nil
}

var errVersionGone = fmt.Errorf("%w in that version", kubeclient.ErrNotServed)

// try forgets a version that is no longer served, so that the next finds another.
func (c *Client) try(ctx context.Context, r source.Resource, send request) (source.Object, error) {
	server, client, err := c.clientFor(ctx, r)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*server.Timeout) // admission webhooks may take 10 s
	defer cancel()
	obj, err := send(ctx, client)
	if !apierrors.IsNotFound(err) || kubeclient.IsGone(err) {
		return obj, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.clients, clientKey{r.Kind, reflect.TypeOf(r.Object)})
	return nil, fmt.Errorf("%s/%s: %w", r.Plural, client.Version, errVersionGone)
}

func (c *Client) clientFor(ctx context.Context, r source.Resource) (*kubeclient.Server, *kubeclient.Client, error) {
	key := clientKey{r.Kind, reflect.TypeOf(r.Object)}
	server, client, err := c.cached(ctx, key)
	if err != nil || client != nil {
		return server, client, err
	}
	if len(r.Versions) == 1 {
		client, err = server.ClientFor(r, r.Versions[0])
	} else {
		client, err = server.Client(ctx, r)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && c.server == server {
		c.clients[key] = client
	}
	return server, client, err
}

func (c *Client) cached(ctx context.Context, key clientKey) (*kubeclient.Server, *kubeclient.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, nil, err // or a late request would open what nobody closes
	}
	if c.server == nil {
		server, err := kubeclient.Connect(c.config)
		if err != nil {
			return nil, nil, sink.Permanent(err)
		}
		c.server, c.clients = server, map[clientKey]*kubeclient.Client{}
	}
	return c.server, c.clients[key], nil
}

// classify marks the errors that only another object can mend. A missing right
// is not among them, since it may be granted at any time.
func classify(err error) error {
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		apierrors.IsMethodNotSupported(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return sink.Permanent(err)
	}
	return err
}

// isOutage reports whether err says that other requests would fail as well.
func isOutage(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.Status().Code == http.StatusUnauthorized
	}
	_, unanswered := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	return unanswered
}
