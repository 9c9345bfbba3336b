// Package traefik reads Traefik's IngressRoutes, with their Middlewares and
// TraefikServices, as Traefik 3 does.
//
// Whatever could keep a request out and is not modelled makes its routes refuse
// every request. All else that is not modelled is a finding.
package traefik

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/source"
)

const group = "traefik.io"

func resource(kind string) source.Resource {
	return source.Resource{Kind: source.Kind{Group: group, Kind: kind}, Plural: strings.ToLower(kind) + "s", Versions: []string{"v1alpha1"}}
}

var (
	ingressRouteKind = resource("IngressRoute")
	middlewareKind   = resource("Middleware")
	serviceKind      = resource("TraefikService")
	tlsOptionKind    = resource("TLSOption")
)

// A Config has the settings of a Traefik that bear on routing. The zero value is
// that of its Helm chart.
type Config struct {
	Class               string   `json:"class" doc:"read only the IngressRoutes of this class; by default those of none and of traefik"`
	HTTP                []string `json:"http" doc:"the entry points for plain HTTP; by default web"`
	HTTPS               []string `json:"https" doc:"the entry points that end TLS; by default websecure"`
	AllowCrossNamespace bool     `json:"allowCrossNamespace" doc:"let routes use the Middlewares and TLSOptions of other namespaces"`
}

// An Adapter makes routes of IngressRoutes. It is also the resolver "traefik", which
// a feed adds with it, and without which a route with a Middleware refuses.
type Adapter struct {
	config  Config
	entries [2]*source.Entry // for HTTP and for HTTPS
}

const usualClass = "traefik"

// New returns the adapter for IngressRoutes.
func New(c Config) *Adapter {
	if c.HTTP == nil {
		c.HTTP = []string{"web"}
	}
	if c.HTTPS == nil {
		c.HTTPS = []string{"websecure"}
	}
	class := cmp.Or(c.Class, usualClass)
	return &Adapter{c, [2]*source.Entry{source.ClassEntry(class, false), source.ClassEntry(class, true)}}
}

type ingressRoute struct {
	IngressClassName string      `json:"ingressClassName"`
	EntryPoints      []string    `json:"entryPoints"`
	ParentRefs       []reference `json:"parentRefs"`
	Routes           []router    `json:"routes"`
	TLS              *struct {
		SecretName   string          `json:"secretName"`
		Options      reference       `json:"options"`
		CertResolver string          `json:"certResolver"`
		Store        json.RawMessage `json:"store"`
		Domains      json.RawMessage `json:"domains"`
	} `json:"tls"`
}

type router struct {
	Kind          string          `json:"kind"`
	Match         string          `json:"match"`
	Syntax        string          `json:"syntax"`
	Priority      int             `json:"priority"`
	Services      []service       `json:"services"`
	Middlewares   []reference     `json:"middlewares"`
	Observability json.RawMessage `json:"observability"`
}

type reference struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// unread stands for the object until the resolver has read it.
func (r reference) unread(kind source.Resource) source.Filter {
	return source.Filter{Extension: &source.Extension{Group: group, Kind: kind.Kind.Kind, Name: strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")}}
}

func referenceOf(e *source.Extension, namespace string) reference {
	if other, name, ok := strings.Cut(e.Name, "/"); ok {
		return reference{name, other}
	}
	return reference{e.Name, namespace}
}

// Resource implements [source.Adapter].
func (*Adapter) Resource() source.Resource { return ingressRouteKind }

// Adapt implements [source.Adapter].
func (a *Adapter) Adapt(obj source.Object, d *source.Draft) error {
	u, err := source.As[*unstructured.Unstructured](obj)
	if err != nil {
		return err
	}
	spec, unknown, err := rawspec.Decode[ingressRoute](u)
	var common source.IngressValues
	if err != nil {
		d.Findf(source.Error, source.CodeInvalid, "spec", "%v; routefeed forwards none of its requests until that is corrected", err)
		spec, unknown, common.Filters = outlineOf(u), nil, []source.Filter{reference{Name: "spec"}.unread(resource("Field"))}
	}
	for _, field := range unknown {
		common.Filters = append(common.Filters, closed(d, field, "this field is not known"))
	}
	entries, why := a.entriesOf(d, &spec, u.GetAnnotations()[source.ClassAnnotation])
	common.Unattached = why
	if tls := spec.TLS; tls != nil {
		common.TLS = []source.TLS{{Secret: tls.SecretName}}
		if tls.CertResolver != "" {
			d.Findf(source.Warning, source.CodeUnsupported, "spec.tls.certResolver", "routefeed obtains no certificates; put one in a Secret, and name it in secretName")
		}
	}
	if len(spec.Routes) == 0 {
		d.Findf(source.Error, source.CodeInvalid, "spec.routes", "an IngressRoute needs a route")
	}
	for i, r := range spec.Routes {
		common.Field = fmt.Sprintf("spec.routes[%d]", i)
		for _, route := range r.routes(d, common) {
			for _, entry := range entries {
				served := route.Clone()
				if served.Entry = entry; spec.TLS != nil && spec.TLS.Options.Name != "" {
					served.AddFilters(spec.TLS.Options.unread(tlsOptionKind))
				}
				d.Routes = append(d.Routes, served)
			}
		}
	}
	return nil
}

// outlineOf returns what a spec that does not decode says of the requests that it takes,
// which another router would otherwise serve without its Middlewares.
func outlineOf(u *unstructured.Unstructured) ingressRoute {
	u = u.DeepCopy()
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "spec", "routes")
	routers, _ := field.([]any)
	for _, r := range routers {
		fields, _ := r.(map[string]any)
		delete(fields, "services") // a bad port would end the decoding
		delete(fields, "middlewares")
	}
	spec, _, _ := rawspec.Decode[ingressRoute](u) // which skips the values of a wrong type
	return spec
}

// entriesOf returns the entries that serve the object, or one and why it does not.
func (a *Adapter) entriesOf(d *source.Draft, spec *ingressRoute, annotated string) (entries []*source.Entry, unattached string) {
	detach := func(severity source.Severity, field, why, advice string) ([]*source.Entry, string) {
		d.Findf(severity, source.CodeNotAttached, field, "%s%s", why, advice)
		return a.entries[:1], why
	}
	if class := cmp.Or(spec.IngressClassName, annotated); class != a.config.Class && (a.config.Class != "" || class != usualClass) {
		return detach(source.Note, "spec.ingressClassName", fmt.Sprintf("this feed does not serve the IngressRoutes of the class %q", class), "")
	}
	if len(spec.ParentRefs) > 0 {
		return detach(source.Warning, "spec.parentRefs", "routers below other routers are not modelled", "; repeat the parent's rule and Middlewares here")
	}
	// One that the config does not list may be what keeps the public out.
	unlisted := slices.DeleteFunc(slices.Clone(spec.EntryPoints), func(name string) bool {
		return slices.Contains(a.config.HTTP, name) || slices.Contains(a.config.HTTPS, name)
	})
	if len(unlisted) > 0 {
		var leftovers []leftover.Setting
		for _, name := range unlisted {
			leftovers = append(leftovers, leftover.Setting{Key: fmt.Sprintf("the entry point %q", name), Bearing: leftover.Restricts})
		}
		leftover.Fact.Set(&d.Facts, leftovers)
	}
	uses := func(names []string) bool {
		return len(spec.EntryPoints) == 0 && len(names) > 0 || slices.ContainsFunc(spec.EntryPoints, func(name string) bool { return slices.Contains(names, name) })
	}
	if uses(a.config.HTTP) && spec.TLS == nil {
		entries = append(entries, a.entries[0])
	}
	if uses(a.config.HTTPS) {
		entries = append(entries, a.entries[1])
	}
	if entries == nil {
		return detach(source.Warning, "spec.entryPoints", fmt.Sprintf("none of the entry points %q serves it", spec.EntryPoints),
			"; list them under http or, with tls, under https in the adapter's config")
	}
	for _, name := range unlisted {
		d.Findf(source.Note, source.CodeUnmodelled, "spec.entryPoints", "Traefik also serves it at the entry point %q, which the adapter's config does not list", name)
	}
	return entries, ""
}

// closed returns a guard that nobody can apply, with its finding.
func closed(d *source.Draft, field, format string, args ...any) source.Filter {
	d.Findf(source.Warning, source.CodeUnsupported, field, format+", so routefeed forwards none of the requests that it may bear on", args...)
	return source.Filter{Extension: &source.Extension{Group: group, Kind: "Field", Name: field}}
}

// routes returns one for each alternative of the router's rule.
func (r *router) routes(d *source.Draft, common source.IngressValues) (routes []source.IngressValues) {
	field := common.Field + ".match"
	if r.Kind != "" && r.Kind != "Rule" || !slices.Contains([]string{"", "default", "v2", "v3"}, r.Syntax) {
		d.Findf(source.Error, source.CodeInvalid, common.Field, "the kind must be Rule, and the syntax v2 or v3")
		if len(r.Middlewares)+len(common.Filters) == 0 {
			return nil
		}
		common.Filters = append(slices.Clip(common.Filters), reference{Name: common.Field}.unread(resource("Field")))
	}
	rule, err := parseRule(r.Match, r.Syntax == "v2")
	if errors.Is(err, errTooLarge) {
		d.Findf(source.Error, source.CodeUnsupported, field, "%v, so routefeed refuses all requests for its hosts; split it", err)
		rule, common.Filters = hostsIn(r.Match), append(slices.Clip(common.Filters), reference{Name: field}.unread(resource("Field")))
	} else if err != nil {
		d.Findf(source.Error, source.CodeInvalid, field, "%v", err)
		return nil
	}
	common.Rank = &source.Rank{Order: -cmp.Or(r.Priority, len(r.Match))}
	common.Targets = targetsOf(d, d.Origin.Namespace, common.Field+".services", r.Services)
	for _, m := range r.Middlewares {
		common.AddFilters(m.unread(middlewareKind))
	}
	seen := map[string]bool{}
	for _, terms := range rule {
		m, possible := matchOf(terms)
		if !possible {
			continue
		}
		route := m.on(d, field, common)
		if id := route.ItemID() + fmt.Sprint(m.lost); !seen[id] {
			seen[id], routes = true, append(routes, route)
		}
	}
	if routes == nil {
		d.Findf(source.Warning, source.CodeInvalid, field, "no request can match this rule")
	}
	// Of two with the same conditions the first is served, so it must be the exact one.
	slices.SortStableFunc(routes, func(a, b source.IngressValues) int { return len(a.Filters) - len(b.Filters) })
	return routes
}
