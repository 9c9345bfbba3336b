package kubeclient

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/source"
)

// A Client reads and writes one resource in one version, as objects of the
// resource's Go type. The empty namespace stands for all, or for none.
//
// Only the caller's context limits how long a request takes.
type Client struct {
	Version string

	resource source.Resource
	rest     *rest.RESTClient
	codecs   *codecs
}

// List returns one page. An object that does not fit the Go type is an [*Unreadable].
func (c *Client) List(ctx context.Context, namespace string, opts metav1.ListOptions) ([]source.Object, metav1.ListMeta, error) {
	list, err := whileBusy(ctx, func(ctx context.Context) (runtime.Object, error) {
		return c.request("GET", namespace, &opts).SetHeader("Accept", c.codecs.accept("List")).MaxRetries(0).Do(ctx).Get()
	})
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	page, err := meta.ListAccessor(list)
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	// Copies, so that keeping one object does not keep its whole page.
	items, err := meta.ExtractListWithAlloc(list)
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	objects := make([]source.Object, len(items))
	for i, item := range items {
		if objects[i], err = c.codecs.object(item, nil); err != nil {
			return nil, metav1.ListMeta{}, err
		}
	}
	return objects, metav1.ListMeta{ResourceVersion: page.GetResourceVersion(), Continue: page.GetContinue()}, nil
}

// Watch opens a watch that lasts until it is stopped or ctx ends. An object
// that does not fit the Go type is an [*Unreadable].
func (c *Client) Watch(ctx context.Context, namespace string, opts metav1.ListOptions) (watch.Interface, error) {
	opts.Watch = true
	w, err := whileBusy(ctx, func(ctx context.Context) (watch.Interface, error) {
		return c.request("GET", namespace, &opts).MaxRetries(0).Watch(ctx)
	})
	if _, open := w.(*watch.StreamWatcher); err == nil && !open {
		// client-go turns such failures into an empty watch.
		return nil, errors.New("the connection was closed or timed out")
	}
	return w, err
}

// Get reads an object.
func (c *Client) Get(ctx context.Context, namespace, name string) (source.Object, error) {
	return c.do(ctx, c.request("GET", namespace, &metav1.GetOptions{}).Name(name))
}

// Create creates obj and returns what the server stored.
func (c *Client) Create(ctx context.Context, obj source.Object, opts metav1.CreateOptions) (source.Object, error) {
	return c.do(ctx, c.request("POST", obj.GetNamespace(), &opts).Body(c.codecs.body(obj)))
}

// Update replaces obj, or a subresource such as "status". Fields that the Go
// type lacks are lost, so use an unstructured resource for objects of others.
func (c *Client) Update(ctx context.Context, obj source.Object, opts metav1.UpdateOptions, subresource ...string) (source.Object, error) {
	return c.do(ctx, c.request("PUT", obj.GetNamespace(), &opts).Name(obj.GetName()).SubResource(subresource...).Body(c.codecs.body(obj)))
}

// Patch patches an object, or a subresource such as "status".
func (c *Client) Patch(ctx context.Context, namespace, name string, kind types.PatchType, patch []byte, opts metav1.PatchOptions, subresource ...string) (source.Object, error) {
	return c.do(ctx, c.request("PATCH", namespace, &opts).SetHeader("Content-Type", string(kind)).Name(name).SubResource(subresource...).Body(patch))
}

// Delete deletes an object.
func (c *Client) Delete(ctx context.Context, namespace, name string, opts metav1.DeleteOptions) error {
	return c.request("DELETE", namespace, &metav1.GetOptions{}).Name(name).Body(&opts).Do(ctx).Error()
}

func (c *Client) request(method, namespace string, opts runtime.Object) *rest.Request {
	return c.rest.Verb(method).
		NamespaceIfScoped(namespace, namespace != "" && !c.resource.ClusterScoped).
		Resource(c.resource.Plural).
		SetHeader("Accept", c.codecs.accept("")).
		VersionedParams(opts, c.codecs.parameters)
}

func (c *Client) do(ctx context.Context, req *rest.Request) (source.Object, error) {
	obj, err := c.codecs.object(req.Do(ctx).Get())
	if bad, ok := obj.(*Unreadable); ok {
		return nil, fmt.Errorf("read %s %s: %w", c.resource.Kind.Kind, bad.Name, bad.Err)
	}
	return obj, err
}
