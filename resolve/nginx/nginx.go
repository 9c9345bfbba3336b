// Package nginx reads Ingresses as ingress-nginx does: paths as patterns where
// an annotation on the host says so, rewrites, canaries, redirects, and no
// fall-through from one host to another.
//
// An Ingress depends only on those of its class that share a host with it, or
// with from-to-www-redirect the host's twin.
package nginx

import (
	"slices"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
)

// Fact is set on each Ingress that the resolver has read.
var Fact = source.NewAttachment[Reading]("nginx")

// A Reading says what the resolver has made of an Ingress.
type Reading struct {
	// Modelled has the sorted keys of the annotations that the resolver has
	// applied, or has reported in a finding. It knows nothing of the others.
	Modelled []string `json:"modelled,omitempty"`

	member *member
}

// CodeCanary is that of the note on a canary's path whose share of the requests
// is in the routes of its primary.
const CodeCanary source.Code = "canary"

// An Option configures the resolver. With several filters, a class is read if
// any of them selects it.
type Option func(*resolver)

// WithClasses reads only the Ingresses of these classes. The empty name stands for
// those without a class.
func WithClasses(names ...string) Option {
	return func(r *resolver) { r.classes.Names = append(r.classes.Names, names...) }
}

// WithControllers reads only the Ingresses whose IngressClass has one of these
// controller names, such as "k8s.io/ingress-nginx".
func WithControllers(names ...string) Option {
	return func(r *resolver) { r.classes.Controllers = append(r.classes.Controllers, names...) }
}

// WithoutSSLRedirect redirects to HTTPS only where an annotation asks for it, as
// with ssl-redirect: "false" in the controller's ConfigMap.
func WithoutSSLRedirect() Option { return func(r *resolver) { r.noSSLRedirect = true } }

type resolver struct {
	classes       dialect.Classes
	noSSLRedirect bool
}

// New returns the resolver named "nginx". Without options it reads every Ingress
// that the feed serves.
func New(opts ...Option) resolve.Resolver {
	r := &resolver{}
	for _, opt := range opts {
		opt(r)
	}
	return dialect.Dialect{
		Name: "nginx", Vocabulary: dialect.Nginx,
		// By then a canary's targets have been checked, on the canary itself.
		Stage:  resolve.StageFinish,
		Inputs: []resolve.Dependency{byTrait, byPlace},
		Read:   r.read,
	}.Resolver(r.classes)
}

// An ingress is the work on one Ingress.
type ingress struct {
	*dialect.Ingress
	settings
	self  *member
	entry *source.Entry
	tls   []source.TLS
}

func (r *resolver) read(in *dialect.Ingress) error {
	o := in.Object
	ing := &ingress{Ingress: in, settings: annotations{in}.read(!r.noSSLRedirect), entry: o.Routes[0].Entry, tls: o.Routes[0].TLS}
	written.DropPatternNotes(o)
	ing.narrowDefaultBackend()
	ing.self = ing.summarize()
	Fact.Set(&o.Facts, Reading{Modelled: in.Modelled(), member: ing.self})
	if ing.canary != nil {
		ing.yieldToPrimaries()
		return nil
	}
	paths := o.Routes
	o.Routes = make([]source.IngressValues, 0, len(paths))
	for _, route := range paths {
		ing.serve(route)
	}
	for _, host := range ing.self.hosts {
		ing.redirectRoot(host)
		ing.redirectTwin(host)
	}
	for i := range o.Routes {
		o.Routes[i].OwnsHost = o.Routes[i].Host != ""
	}
	return nil
}

// narrowDefaultBackend lets the default backend of an Ingress with rules cover
// the hosts that they name, and never all hosts.
func (ing *ingress) narrowDefaultBackend() {
	i := slices.IndexFunc(ing.Routes, func(route source.IngressValues) bool { return route.Default && route.Host == "" })
	if i < 0 || len(ing.Spec.Rules) == 0 {
		return
	}
	catchAll := ing.Routes[i]
	ing.Routes = slices.Delete(ing.Routes, i, i+1)
	var hosts []string
	for _, rule := range ing.Spec.Rules {
		hosts = append(hosts, rule.Host)
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		if host != "" && validate.Host(host) == nil {
			route := catchAll.Clone()
			route.Host = host
			ing.Routes = append(ing.Routes, route)
		}
	}
	ing.Findf(source.Warning, source.CodeAmbiguous, catchAll.Field,
		"ingress-nginx does not use this for the rule without a host; move it to an Ingress without rules to cover all other hosts")
}

// serve adds the routes for one path or default backend.
func (ing *ingress) serve(route source.IngressValues) {
	at := ing.placeOf(&route)
	if !route.Default && !ing.match(&route, at) {
		return
	}
	// Annotations do not apply to the default backend of all hosts.
	if !route.Default || route.Host != "" {
		ing.addFilters(&route, at)
	}
	ing.Routes = append(ing.Routes, ing.withCanary(route, at)...)
}
