// Package nginx reads Ingresses as ingress-nginx does: its way to match paths, its
// rewrites, canaries and redirects, and its logins and limits, which become the
// policies of package policy. [Annotations] and [ConfigMapKeys] say what is done
// with each key.
//
// An Ingress depends only on those of its class that share a host or a canary with it.
package nginx

import (
	"fmt"
	"maps"
	"slices"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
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

// CodeCanary says that a canary's path has no route of its own, since its share of
// the requests is in the routes of its primary.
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
func WithoutSSLRedirect() Option {
	return func(r *resolver) { r.presets["ssl-redirect"] = "false" }
}

// WithConfigMap follows the controller's ConfigMap. It may hold address lists and a
// login for all routes, so they refuse their requests while it cannot be read.
func WithConfigMap(namespace, name string) Option {
	return func(r *resolver) {
		r.configMap = source.Ref{Kind: kinds.ConfigMap.Kind.Kind, Namespace: namespace, Name: name}
	}
}

// WithDefaultBackend sends what no rule takes to the first port of a Service, which
// also gives the pages for custom-http-errors.
func WithDefaultBackend(namespace, name string) Option {
	return func(r *resolver) { r.defaultBackend = source.Ref{Namespace: namespace, Name: name} }
}

// WithDefaultServer adds what the controller answers itself for hosts that no Ingress
// names: 200 at /healthz, for load balancers, and otherwise 404 after its ConfigMap's
// blocks. It is for a proxy. The routes are in the name of each class's oldest Ingress.
func WithDefaultServer() Option { return func(r *resolver) { r.defaultServer = true } }

// WithoutReadiness takes a Service without a ready endpoint to have one, so that a canary
// keeps its share and no default backend steps in. It is for output that outlives the moment.
func WithoutReadiness() Option { return func(r *resolver) { r.allUp = true } }

func (r *resolver) hasOwnRoutes() bool { return r.defaultServer || r.defaultBackend.Name != "" }

type resolver struct {
	defaultServer, allUp      bool
	classes                   dialect.Classes
	configMap, defaultBackend source.Ref
	services                  []serviceMap
	// presets are keys of the ConfigMap that options have set.
	presets map[string]string

	unconfigured *controller
	configured   *resolve.Input[*controller]
}

// New returns the resolver named "nginx". Without options it reads every Ingress
// that the feed serves, unless its IngressClass names another known proxy.
func New(opts ...Option) resolve.Resolver {
	r := &resolver{presets: map[string]string{}}
	for _, opt := range opts {
		opt(r)
	}
	r.unconfigured = readController(source.Ref{}, maps.Clone(r.presets))
	d := dialect.Dialect{
		Name: "nginx", Vocabulary: dialect.Nginx,
		// By then a canary's targets have been checked, on the canary itself.
		Stage:    resolve.StageFinish,
		Inputs:   []resolve.Dependency{byTrait, byAppRoot, byClaim, withEndpoints, headerMaps},
		Read:     r.read,
		Pathless: true,
	}
	if r.configMap.Name != "" {
		d.Inputs, d.Brings = append(d.Inputs, r.followConfigMap()), []resolve.Resolver{r.configMapReporter()}
	}
	entry := &source.Entry{}
	if len(r.classes.Names) > 0 {
		entry.Class = r.classes.Names[0]
	}
	for _, m := range r.services {
		d.Brings = append(d.Brings, m.resolver(entry))
	}
	return d.Resolver(r.classes)
}

// An ingress is the work on one Ingress.
type ingress struct {
	*dialect.Ingress
	settings
	resolver   *resolver
	controller *controller
	self       *member
	entry      *source.Entry
	tls        []source.TLS
	// fallback is the route of spec.defaultBackend, or nil.
	fallback *source.IngressValues
	// cameGuarded is set if an earlier resolver has put a guard on a route.
	cameGuarded bool
}

func (r *resolver) read(in *dialect.Ingress) error {
	o := in.Object
	ing := &ingress{Ingress: in, resolver: r, controller: r.controllerOf(o), entry: o.Routes[0].Entry, tls: o.Routes[0].TLS}
	ing.cameGuarded = slices.ContainsFunc(o.Routes, func(route source.IngressValues) bool { return route.Guarded() })
	written.DropPatternNotes(o)
	locations := ing.takeLocations()
	if ing.readAnnotations() {
		ing.join(locations)
		if ing.canary != nil {
			ing.yieldToPrimaries(locations)
		} else {
			ing.serveAll(locations)
		}
		slices.Sort(ing.self.traits)
		slices.Sort(ing.self.claims)
		ing.self.traits, ing.self.claims = slices.Compact(ing.self.traits), slices.Compact(ing.self.claims)
	}
	Fact.Set(&o.Facts, Reading{Modelled: in.Modelled(), member: ing.self})
	return nil
}

// notef is Findf for what several hosts or paths of the Ingress would each report.
func (ing *ingress) notef(severity source.Severity, code source.Code, field, format string, args ...any) {
	last := *ing.Findf(severity, code, field, format, args...)
	if earlier := ing.Findings[:len(ing.Findings)-1]; slices.ContainsFunc(earlier, func(f source.Finding) bool { return f.Field == field && f.Message == last.Message }) {
		ing.Findings = earlier
	}
}

// caveat adds to [dialect.Caveats], where the first for a field counts.
func (ing *ingress) caveat(field, format string, args ...any) {
	all := map[string]string{field: fmt.Sprintf(format, args...)}
	earlier, _ := dialect.Caveats.Get(ing.Facts)
	maps.Copy(all, earlier)
	dialect.Caveats.Set(&ing.Facts, all)
}
