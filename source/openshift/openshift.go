// Package openshift reads OpenShift's Routes as its router does.
//
// Whatever could keep a request out and is not modelled makes the Route refuse
// every request. All else that is not modelled is a finding. A Route's private key
// reaches no log, no report and no other process.
package openshift

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

const group = "route.openshift.io"

var routeKind = source.Resource{Kind: source.Kind{Group: group, Kind: "Route"}, Plural: "routes", Versions: []string{"v1"}}

const class = "openshift"

// The entries of all Routes.
var (
	plain         = source.ClassEntry(class, false)
	secure        = source.ClassEntry(class, true)
	passedThrough = &source.Entry{Class: class}
)

// A Config has the settings of a router that bear on routing.
type Config struct {
	Domain      string `json:"domain" doc:"the router's domain, for Routes with a subdomain or without a host"`
	NoWildcards bool   `json:"noWildcards" doc:"refuse wildcard Routes, as with wildcardPolicy: WildcardsDisallowed"`
	SharedHosts bool   `json:"sharedHosts" doc:"let namespaces share a host, as with namespaceOwnership: InterNamespaceAllowed"`
	ServiceCA   string `json:"serviceCA" doc:"the PEM certificates that sign Services' own, for re-encrypting Routes without a destinationCACertificate"`
}

// An Adapter makes routes of Routes. It is also the resolver "openshift", which a
// feed adds with it, and which settles who has a host.
type Adapter struct{ config Config }

// New returns the adapter for Routes.
func New(c Config) *Adapter { return &Adapter{c} }

type routeSpec struct {
	Host              string    `json:"host"`
	Subdomain         string    `json:"subdomain"`
	Path              string    `json:"path"`
	WildcardPolicy    string    `json:"wildcardPolicy"`
	To                backend   `json:"to"`
	AlternateBackends []backend `json:"alternateBackends"`
	Port              struct {
		TargetPort intstr.IntOrString `json:"targetPort"`
	} `json:"port"`
	TLS         *tlsSpec `json:"tls"`
	HTTPHeaders struct {
		Actions struct {
			Request  []headerAction `json:"request"`
			Response []headerAction `json:"response"`
		} `json:"actions"`
	} `json:"httpHeaders"`
}

type backend struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Weight *int32 `json:"weight"`
}

// Limits and defaults of the API.
const (
	maxAlternates = 3
	usualWeight   = 100
	maxWeight     = 256
)

// Resource implements [source.Adapter].
func (*Adapter) Resource() source.Resource { return routeKind }

// Adapt implements [source.Adapter].
func (a *Adapter) Adapt(obj source.Object, d *source.Draft) error {
	u, err := source.As[*unstructured.Unstructured](obj)
	if err != nil {
		return err
	}
	spec, unknown, err := rawspec.Decode[routeSpec](u)
	if err != nil {
		d.Findf(source.Error, source.CodeInvalid, "spec", "%v", err)
		a.keepClosed(d, u)
		return nil
	}
	spec.Host = a.hostOf(u, &spec)
	if field, why := a.faultOf(&spec); why != "" {
		d.Findf(source.Error, source.CodeInvalid, field, "the router does not admit the Route: %s", why)
		if len(dialect.Guards(d.Origin)) > 0 {
			a.keepClosed(d, u)
		}
		return nil
	}

	route := spec.match()
	route.Targets = spec.targets(d.Origin.Namespace)
	for _, field := range unknown {
		route.AddFilters(closed(d, field, "this field is not known"))
	}
	read := readAnnotations(d, &spec, u.GetAnnotations(), &route)
	readFact.Set(&d.Facts, read)
	route.AddFilters(spec.headerFilters(d)...)
	claimFact.Set(&d.Facts, newClaim(d.Origin, &spec))

	serve := func(entry *source.Entry, route source.IngressValues) {
		route.Entry = entry
		d.Routes = append(d.Routes, route.Clone())
	}
	switch {
	case spec.TLS == nil:
		serve(plain, route)
		return nil
	case spec.TLS.Termination == passthrough:
		guards := slices.DeleteFunc(slices.Clone(route.Filters), func(f source.Filter) bool { return !f.IsGuard() })
		serve(passedThrough, source.IngressValues{
			Stream: &source.StreamMatch{Protocol: source.ProtocolTLS}, Host: route.Host, Field: route.Field, Targets: route.Targets, Filters: guards,
		})
	default:
		route.TLS = []source.TLS{spec.TLS.certificate(route.Host)}
		if spec.TLS.Termination == reencrypt {
			a.reencrypt(d, spec.TLS, &route)
		}
		serve(secure, route)
	}
	switch spec.TLS.InsecurePolicy {
	case allow:
		serve(plain, route)
	case redirect:
		route.Targets, route.Filters = nil, []source.Filter{{Redirect: &source.Redirect{Status: http.StatusFound, Scheme: "https"}}}
		route.Field = "spec.tls.insecureEdgeTerminationPolicy"
		serve(plain, route)
	}
	return nil
}

// match returns a route without targets.
func (s *routeSpec) match() source.IngressValues {
	route := source.IngressValues{Host: s.pattern(), Path: cmp.Or(s.Path, "/"), Field: "spec"}
	if route.Path != "/" && strings.HasSuffix(route.Path, "/") { // which then does not take the path without it
		route.Path, route.PathType = regexp.QuoteMeta(urlpath.Normalize(route.Path))+".*", source.PathRegexp
	}
	return route
}

// keepClosed has a bad Route refuse the requests for its host and path, if those can be
// read. Another Route would otherwise serve them without its guards.
func (a *Adapter) keepClosed(d *source.Draft, u *unstructured.Unstructured) {
	text := func(name string) string {
		value, _, _ := unstructured.NestedString(u.Object, "spec", name)
		return value
	}
	spec := routeSpec{Host: text("host"), Subdomain: text("subdomain"), Path: text("path"), WildcardPolicy: text("wildcardPolicy")}
	spec.Host = a.hostOf(u, &spec)
	if _, why := a.faultOfPlace(&spec); why != "" {
		return
	}
	claimFact.Set(&d.Facts, newClaim(d.Origin, &spec))
	for _, entry := range [...]*source.Entry{plain, secure} {
		route := spec.match()
		route.Entry, route.Filters = entry, []source.Filter{{Extension: &source.Extension{Group: group, Kind: "Field", Name: "spec"}}}
		d.Routes = append(d.Routes, route)
	}
}

func (a *Adapter) hostOf(u *unstructured.Unstructured, s *routeSpec) string {
	return strings.ToLower(cmp.Or(s.Host, a.hostFor(u, s.Subdomain)))
}

// hostFor returns the host that a cluster gives a Route without one, or "".
func (a *Adapter) hostFor(u *unstructured.Unstructured, subdomain string) string {
	if a.config.Domain != "" {
		return cmp.Or(subdomain, u.GetName()+"-"+u.GetNamespace()) + "." + a.config.Domain
	}
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "ingress")
	routers, _ := field.([]any)
	for _, router := range routers {
		if status, ok := router.(map[string]any); ok {
			if host, _ := status["host"].(string); host != "" {
				return host
			}
		}
	}
	return ""
}

func (a *Adapter) faultOfPlace(s *routeSpec) (field, why string) {
	switch {
	case s.Host == "":
		return "spec.host", "it has no host; name one, or set the adapter's domain"
	case validation.IsDNS1123Subdomain(s.Host) != nil:
		return "spec.host", fmt.Sprintf("%q is no DNS name; for a wildcard, name any host in its domain and set wildcardPolicy", s.Host)
	case s.Path != "" && s.Path[0] != '/':
		return "spec.path", "its path must start with a slash"
	case !slices.Contains([]string{"", "None", "Subdomain"}, s.WildcardPolicy):
		return "spec.wildcardPolicy", "use None or Subdomain"
	case s.isWildcard() && (a.config.NoWildcards || s.domain() == ""):
		return "spec.wildcardPolicy", "wildcards are switched off, or the host has no domain"
	}
	return "", ""
}

func (a *Adapter) faultOf(s *routeSpec) (field, why string) {
	if field, why = a.faultOfPlace(s); why != "" {
		return field, why
	}
	if len(s.AlternateBackends) > maxAlternates {
		return "spec.alternateBackends", fmt.Sprintf("list at most %d", maxAlternates)
	}
	for i, b := range s.backends() {
		if weight := ptr.Deref(b.Weight, 0); b.Name == "" || b.Kind != "" && b.Kind != "Service" || weight < 0 || weight > maxWeight {
			return backendField(i), fmt.Sprintf("name a Service, with a weight from 0 to %d", maxWeight)
		}
	}
	return s.TLS.fault(s.Path)
}

func (s *routeSpec) isWildcard() bool { return s.WildcardPolicy == "Subdomain" }

func (s *routeSpec) domain() string {
	_, domain, _ := strings.Cut(s.Host, ".")
	return domain
}

// pattern returns the hosts that the Route serves.
func (s *routeSpec) pattern() string {
	if s.isWildcard() {
		return "*." + s.domain()
	}
	return s.Host
}

func (s *routeSpec) backends() []backend { return append([]backend{s.To}, s.AlternateBackends...) }

func backendField(i int) string {
	if i == 0 {
		return "spec.to"
	}
	return fmt.Sprintf("spec.alternateBackends[%d]", i-1)
}

// targets have no port if the Route names none. A number is that on the pods, and
// a name that of the Service's port.
func (s *routeSpec) targets(namespace string) (targets []source.Target) {
	for i, b := range s.backends() {
		t := source.ServiceTarget(namespace, b.Name, int32(s.Port.TargetPort.IntValue()))
		if t.Weight, t.Field = ptr.Deref(b.Weight, usualWeight), backendField(i); t.Port != 0 {
			t.Type = source.TargetPodPort
		} else {
			t.PortName = s.Port.TargetPort.StrVal
		}
		targets = append(targets, t)
	}
	return targets
}

// closed returns a guard that nobody can apply, with its finding.
func closed(d *source.Draft, field, why string) source.Filter {
	d.Findf(source.Warning, source.CodeUnsupported, field, "%s, so routefeed forwards none of the Route's requests", why)
	return source.Filter{Extension: &source.Extension{Group: group, Kind: "Field", Name: field}}
}
