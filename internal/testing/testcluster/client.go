package testcluster

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/source"
)

// A Client reads and writes typed and unstructured objects. Each call but a
// deletion overwrites its argument with the server's answer.
//
// The usual clients link the types of every API group, which triples the time
// to link a test.
type Client struct {
	rest      *rest.RESTClient
	resources sync.Map // of metav1.APIResource, by GroupVersionKind
}

// apiVersions tells the version of a typed object by its Go package.
var apiVersions = map[string]string{
	"k8s.io/api/apps/v1":              "apps/v1",
	"k8s.io/api/authorization/v1":     "authorization.k8s.io/v1",
	"k8s.io/api/coordination/v1":      "coordination.k8s.io/v1",
	"k8s.io/api/core/v1":              "v1",
	"k8s.io/api/discovery/v1":         "discovery.k8s.io/v1",
	"k8s.io/api/networking/v1":        "networking.k8s.io/v1",
	"k8s.io/api/policy/v1":            "policy/v1",
	"k8s.io/api/rbac/v1":              "rbac.authorization.k8s.io/v1",
	"sigs.k8s.io/gateway-api/apis/v1": "gateway.networking.k8s.io/v1",

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1": "apiextensions.k8s.io/v1",
}

// A Modifier changes a request of a [Client].
type Modifier func(*rest.Request) *rest.Request

// The usual modifiers.
var (
	DryRun = Param("dryRun", metav1.DryRunAll)
	Strict = Param("fieldValidation", metav1.FieldValidationStrict)
	Status = Modifier(func(r *rest.Request) *rest.Request { return r.SubResource("status") })
)

// Param sets a query parameter, such as "fieldSelector".
func Param(name, value string) Modifier {
	return func(r *rest.Request) *rest.Request { return r.Param(name, value) }
}

// NewClient returns a client with the rights of config, and no rate limit.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(statuses).WithoutConversion()
	client, err := rest.UnversionedRESTClientFor(config)
	return &Client{rest: client}, err
}

// Get reads an object. The namespace of a cluster-scoped kind is ignored.
func (c *Client) Get(ctx context.Context, namespace, name string, obj source.Object) error {
	return c.do(ctx, "GET", namespace, obj, obj, named(name))
}

// List reads the objects of a namespace, or with "" of all.
func (c *Client) List(ctx context.Context, namespace string, list runtime.Object, with ...Modifier) error {
	return c.do(ctx, "GET", namespace, list, list, with...)
}

// Create creates obj.
func (c *Client) Create(ctx context.Context, obj source.Object, with ...Modifier) error {
	return c.write(ctx, "POST", obj, with...)
}

// Update replaces obj.
func (c *Client) Update(ctx context.Context, obj source.Object, with ...Modifier) error {
	return c.write(ctx, "PUT", obj, append(with, named(obj.GetName()))...)
}

// Merge sends obj as a merge patch.
func (c *Client) Merge(ctx context.Context, obj source.Object) error {
	return c.write(ctx, "PATCH", obj, named(obj.GetName()), contentType(types.MergePatchType))
}

// Patch applies a merge patch, which is JSON, to the object of obj's name.
func (c *Client) Patch(ctx context.Context, obj source.Object, patch string, with ...Modifier) error {
	return c.do(ctx, "PATCH", obj.GetNamespace(), obj, obj,
		append(with, named(obj.GetName()), body([]byte(patch)), contentType(types.MergePatchType))...)
}

// Delete deletes the object of obj's name.
func (c *Client) Delete(ctx context.Context, obj source.Object, with ...Modifier) error {
	return c.do(ctx, "DELETE", obj.GetNamespace(), obj, nil, append(with, named(obj.GetName()))...)
}

// DeleteAll deletes the objects of a kind in a namespace.
func (c *Client) DeleteAll(ctx context.Context, namespace string, kind source.Object) error {
	return c.do(ctx, "DELETE", namespace, kind, nil)
}

func named(name string) Modifier {
	return func(r *rest.Request) *rest.Request { return r.Name(name) }
}

func body(data []byte) Modifier {
	return func(r *rest.Request) *rest.Request { return r.Body(data) }
}

func contentType(t types.PatchType) Modifier {
	return func(r *rest.Request) *rest.Request { return r.SetHeader("Content-Type", string(t)) }
}

func (c *Client) write(ctx context.Context, verb string, obj source.Object, with ...Modifier) error {
	sent := obj.DeepCopyObject()
	sent.GetObjectKind().SetGroupVersionKind(kindOf(obj))
	data, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	return c.do(ctx, verb, obj.GetNamespace(), obj, obj, append(with, body(data))...)
}

func (c *Client) do(ctx context.Context, verb, namespace string, of, into runtime.Object, with ...Modifier) error {
	kind := kindOf(of)
	if kind.Kind == "" {
		return fmt.Errorf("%T names no kind; add its package to apiVersions", of)
	}
	if _, single := of.(metav1.Object); !single {
		kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	}
	resource, err := c.resource(ctx, kind)
	if err != nil {
		return err
	}
	request := c.rest.Verb(verb).AbsPath(pathOf(kind.GroupVersion())).
		NamespaceIfScoped(namespace, resource.Namespaced && namespace != "").Resource(resource.Name)
	for _, modify := range with {
		request = modify(request)
	}
	return answer(request.Do(ctx), into)
}

func answer(result rest.Result, into any) error {
	if err := result.Error(); err != nil || into == nil {
		return err
	}
	data, _ := result.Raw()
	reflect.ValueOf(into).Elem().SetZero()
	return json.Unmarshal(data, into)
}

func kindOf(obj runtime.Object) schema.GroupVersionKind {
	t := reflect.TypeOf(obj).Elem()
	if version, ok := apiVersions[t.PkgPath()]; ok {
		return schema.FromAPIVersionAndKind(version, t.Name())
	}
	return obj.GetObjectKind().GroupVersionKind()
}

func pathOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.String())
}

func (c *Client) resource(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	if known, ok := c.resources.Load(kind); ok {
		return known.(metav1.APIResource), nil
	}
	resource, err := c.discover(ctx, kind)
	if err == nil {
		c.resources.Store(kind, resource)
	}
	return resource, err
}

func (c *Client) discover(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	var served metav1.APIResourceList
	if err := answer(c.rest.Get().AbsPath(pathOf(kind.GroupVersion())).Do(ctx), &served); err != nil {
		return metav1.APIResource{}, fmt.Errorf("find %s: %w", kind, err)
	}
	for _, resource := range served.APIResources {
		if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
			return resource, nil
		}
	}
	// As the server itself answers once the resource is known and has gone.
	return metav1.APIResource{}, apierrors.NewNotFound(schema.GroupResource{Resource: "kind"}, kind.String())
}
