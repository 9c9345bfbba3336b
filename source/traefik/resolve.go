package traefik

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A tlsOption says whether a TLSOption asks clients for a certificate.
type tlsOption struct{ isDefault, asksClients bool }

var (
	tlsOptions = resolve.NewInput(tlsOptionKind, func(u *unstructured.Unstructured) (tlsOption, bool) {
		kind, _, err := unstructured.NestedString(u.Object, "spec", "clientAuth", "clientAuthType")
		secrets, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "clientAuth", "secretNames")
		return tlsOption{u.GetName() == "default", err != nil || kind != "NoClientCert" && (kind != "" || secrets != nil)}, true
	})
	// A TLSOption named default, in any namespace, is for all routers that name none.
	strictDefaults = resolve.NewIndex(tlsOptions, func(t tlsOption) []string {
		if t.isDefault && t.asksClients {
			return []string{""}
		}
		return nil
	})
)

// contents has a digest of each Middleware and TLSOption, by kind.
var contents = map[string]*resolve.Input[string]{
	middlewareKind.Kind.Kind: resolve.NewInput(middlewareKind, specDigest),
	tlsOptionKind.Kind.Kind:  resolve.NewInput(tlsOptionKind, specDigest),
}

func specDigest(u *unstructured.Unstructured) (string, bool) {
	return rawspec.Digest(u.Object["spec"]), true
}

// addDigests lets tools see a change in the unread objects that any kind of route names.
func addDigests(o *resolve.Object) {
	for i := range o.Routes {
		route := &o.Routes[i]
		for j, f := range route.Filters {
			if !f.IsUnread() || f.Extension.Group != group || contents[f.Extension.Kind] == nil {
				continue
			}
			e, ref := *f.Extension, referenceOf(f.Extension, o.Origin.Namespace)
			e.Digest, _ = contents[e.Kind].Get(o, ref.Namespace, ref.Name)
			route.Filters = slices.Clone(route.Filters)
			route.Filters[j].Extension = &e
		}
	}
}

// Describe implements [resolve.Resolver].
func (*Adapter) Describe() resolve.Description {
	return resolve.Description{Name: "traefik", Stage: resolve.StageShape - 1, Inputs: []resolve.Dependency{
		middlewares, splits, strictDefaults, securePorts,
		contents[middlewareKind.Kind.Kind], contents[tlsOptionKind.Kind.Kind],
	}}
}

// Resolve implements [resolve.Resolver]. It puts what Middlewares, TraefikServices
// and TLSOptions mean in the place of their names.
func (a *Adapter) Resolve(o *resolve.Object) error {
	defer addDigests(o)
	if !o.Is(ingressRouteKind) {
		return nil
	}
	var routes []source.IngressValues
	for _, route := range o.Routes {
		if route.Unattached != "" {
			routes = append(routes, route)
			continue
		}
		c := &chain{adapter: a, o: o, route: &route}
		c.read()
		route.Targets = flatten(o, route.Targets)
		for i := range route.Targets {
			guessScheme(o, &route.Targets[i])
		}
		routes = append(routes, c.byMethod()...)
	}
	o.Routes = routes
	return nil
}

// maxMiddlewares bounds those of one route, and so ends a cycle of chains.
const maxMiddlewares = 64

// A chain gathers the filters of one route, Middleware by Middleware.
type chain struct {
	adapter *Adapter
	o       *resolve.Object
	route   *source.IngressValues

	count int
	// phase is that of the last policy. No later one may run before it.
	phase source.Phase
	path  *source.PathRewrite
	// edited is true once the request differs from the client's.
	edited bool
	// responses are in the order in which an answer meets them.
	responses []source.Filter
	redirect  *source.Redirect
}

func (c *chain) read() {
	written, ownOptions := c.route.Filters, false
	c.route.Filters = nil
	for _, f := range written {
		if !f.IsUnread() || f.Extension.Kind != middlewareKind.Kind.Kind && f.Extension.Kind != tlsOptionKind.Kind.Kind {
			c.route.AddFilters(f)
			continue
		}
		ref := referenceOf(f.Extension, c.o.Origin.Namespace)
		if f.Extension.Kind == middlewareKind.Kind.Kind {
			c.use(ref)
		} else {
			ownOptions = true
			c.useTLSOption(ref)
		}
	}
	if !ownOptions && c.route.Door("").Secure && strictDefaults.Has(c.o, "") {
		c.refuse(tlsOptionKind, reference{Name: "default"}, errClientAuth)
	}
	c.route.Filters = slices.Concat(c.route.Filters, c.responses)
	switch {
	case c.redirect != nil:
		c.route.Targets = nil
		c.route.AddFilters(source.Filter{Redirect: c.redirect})
	case c.path != nil:
		c.route.AddFilters(source.Filter{Rewrite: &source.Rewrite{Path: c.path}})
	}
}

var errClientAuth = errors.New("its clientAuth is not modelled")

func (c *chain) useTLSOption(ref reference) {
	option, err := find(c, tlsOptions, ref)
	if err == nil && option.asksClients {
		err = errClientAuth
	}
	if err != nil && ref.Name != "default" || option.asksClients || ref.Name == "default" && strictDefaults.Has(c.o, "") {
		c.refuse(tlsOptionKind, ref, cmp.Or(err, errClientAuth))
	}
}

func (c *chain) use(ref reference) {
	if c.count++; c.redirect != nil || c.count > maxMiddlewares+1 { // no request comes this far
		return
	}
	m, err := find(c, middlewares, ref)
	if c.count > maxMiddlewares {
		err = fmt.Errorf("the route has more than %d Middlewares, as in a cycle of chains", maxMiddlewares)
	}
	if err == nil {
		err = m.apply(c, ref)
	}
	if err != nil {
		c.refuse(middlewareKind, ref, err)
	}
}

func find[T any](c *chain, in *resolve.Input[T], ref reference) (value T, _ error) {
	switch {
	case strings.Contains(ref.Name, "@"):
		return value, errors.New("a name with a provider is not read; give its name and namespace")
	case ref.Namespace != c.o.Origin.Namespace && !c.adapter.config.AllowCrossNamespace:
		return value, errors.New("it is in another namespace; copy it here, or set the adapter's allowCrossNamespace")
	}
	value, found := in.Get(c.o, ref.Namespace, ref.Name)
	if !found {
		return value, errors.New("it does not exist; create it or correct the name")
	}
	return value, nil
}

func (c *chain) refuse(kind source.Resource, ref reference, why error) {
	guard := c.local(ref).unread(kind)
	c.o.Findf(source.Warning, source.CodeUnsupported, c.route.Field, "routefeed forwards none of the route's requests because of %v: %v", guard.Extension, why)
	c.route.AddFilters(guard)
}

// local leaves out the route's own namespace.
func (c *chain) local(ref reference) reference {
	if ref.Namespace == c.o.Origin.Namespace {
		ref.Namespace = ""
	}
	return ref
}

// guard adds a policy. Traefik runs Middlewares as they are written.
func guard[T fmt.Stringer](c *chain, ref reference, kind source.PolicyType[T], value T) error {
	f := kind.Filter(*c.local(ref).unread(middlewareKind).Extension, value).In(ref.Namespace)
	if f.Policy.Invalid != nil {
		return errors.New(f.Policy.Invalid.Message)
	}
	c.phase = max(c.phase, f.Policy.Phase)
	f.Policy.Phase = c.phase
	c.route.AddFilters(f)
	return nil
}

// byMethod returns the route, and a twin for GET if it redirects: Traefik answers
// that with 301 or 302, and other methods with 308 or 307.
func (c *chain) byMethod() []source.IngressValues {
	if c.redirect == nil || c.route.Method != "" && c.route.Method != http.MethodGet {
		return []source.IngressValues{*c.route}
	}
	twin, redirect := c.route.Clone(), *c.redirect
	redirect.Status = policy.StatusForGet(redirect.Status)
	twin.Method, twin.Filters = http.MethodGet, slices.Clone(twin.Filters)
	twin.Filters[len(twin.Filters)-1].Redirect = &redirect
	if c.route.Method == http.MethodGet {
		return []source.IngressValues{twin}
	}
	return []source.IngressValues{twin, *c.route}
}
