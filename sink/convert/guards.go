package convert

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// losesGuard reports whether a request that moves to another route passes fewer guards.
func losesGuard(from, to *source.IngressValues) (lost bool) {
	kept := map[string]bool{}
	for f := range to.AllFilters() {
		if f.IsUnread() {
			return false
		} else if f.IsGuard() {
			kept[f.Policy.Meaning()] = true
		}
	}
	for f := range from.AllFilters() {
		lost = lost || f.IsUnread() || f.IsGuard() && f.Policy.Type != policy.BackendTLS.Name && !kept[f.Policy.Meaning()]
	}
	return lost
}

func leadsTo(route *source.IngressValues, service *source.Target) bool {
	return slices.ContainsFunc(route.Targets, func(t source.Target) bool { return t.Namespace == service.Namespace && t.Name == service.Name })
}

// bypasses reports whether a route may lead to a Service of a guarded one without its guards.
// An unread guard closes the route only until the user has replaced it.
func bypasses(route, guarded *source.IngressValues) bool {
	return slices.ContainsFunc(route.Targets, func(t source.Target) bool { return leadsTo(guarded, &t) }) &&
		(losesGuard(guarded, route) || route.Origin != guarded.Origin && slices.ContainsFunc(route.Filters, source.Filter.IsUnread))
}

// canGuard reports whether a RoutePolicy can say just what p does, beside the others.
func (b *body) canGuard(p *source.Policy, others []*source.Policy) bool {
	if p == nil || p.Problem() != nil || p.Namespace != "" && p.Namespace != b.namespace {
		return false
	}
	var spec policy.Spec
	for _, other := range others {
		spec.Add(other)
	}
	return spec.Add(p)
}

// guardLines returns the filter that names a RoutePolicy, which it writes unless the
// namespace has an equal one. A controller that does not know the kind refuses.
func (b *body) guardLines(guards []*source.Policy) (lines block) {
	if i := slices.IndexFunc(guards, isExternalAuth); i >= 0 && b.options.Experimental && b.kind == "HTTPRoute" {
		lines.item(b.externalAuth(guards[i])...)
		guards = slices.Delete(guards, i, i+1)
	}
	if len(guards) == 0 {
		return lines
	}
	// Each object counts its own requests, so only its own rules share a policy.
	meaning := []string{b.route.Origin.ID()}
	for _, p := range guards {
		meaning = append(meaning, p.Meaning())
	}
	kind, name := policy.Resource.Kind, source.JoinID(meaning...)
	if !b.dry {
		id := objectID{kind.Kind, b.namespace, name}
		if b.policies[id] == "" {
			b.policies[id] = b.writePolicy(guards)
		}
		name = b.policies[id]
	}
	lines.item("type: ExtensionRef", "extensionRef: "+flow("group", kind.Group, "kind", kind.Kind, "name", scalar(name)))
	return lines
}

// isExternalAuth reports whether the API's own filter asks just as p does.
func isExternalAuth(p *source.Policy) bool {
	e, ok := policy.ExternalLogin.Get(p)
	path, keepsURI := strings.CutSuffix(string(e.URL), "$request_uri")
	if !ok || !keepsURI || strings.Contains(path, "$") || e.Service == nil || e.MaxBody > math.MaxUint16 || len(e.RequestHeaders) == 0 || e.RequestHeaders[0] != "Authorization" {
		return false
	}
	return reflect.DeepEqual(e, policy.External{
		URL: e.URL, Service: e.Service, Method: "$request_method", RequestHeaders: e.RequestHeaders, Headers: []policy.Header{{Name: "Host", Value: "$http_host"}},
		MaxBody: e.MaxBody, Only200: true, Relay: true, ResponseHeaders: e.ResponseHeaders, AllResponseHeaders: len(e.ResponseHeaders) == 0,
	})
}

func (b *body) externalAuth(p *source.Policy) block {
	e, _ := policy.ExternalLogin.Get(p)
	b.use("HTTPRouteExternalAuth")
	fields := block{"protocol: HTTP", "backendRef: " + flow(b.reference(&p.Services[0])...), "http: " + flow(
		"path", scalar(strings.TrimSuffix(string(e.URL), "$request_uri")), "allowedHeaders", list(e.RequestHeaders[1:]), "allowedResponseHeaders", list(e.ResponseHeaders))}
	if e.MaxBody > 0 {
		fields = append(fields, "forwardBody: "+flow("maxSize", number(e.MaxBody)))
	}
	lines := block{"type: ExternalAuth"}
	lines.add("externalAuth", fields)
	return lines
}

func (b *body) writePolicy(guards []*source.Policy) (name string) {
	kind := policy.Resource.Kind
	var spec policy.Spec
	for _, p := range guards {
		spec.Add(p)
		for _, t := range p.Services {
			b.allow(kind, b.namespace, serviceKind, t.Namespace, t.Name)
		}
		for _, s := range p.Secrets {
			b.allow(kind, b.namespace, secretKind, s.Namespace, s.Name)
		}
	}
	text, _ := yaml.Marshal(spec) // it is plain data
	b.use(kind.String())
	return b.addBeside(head{
		apiVersion: kind.Group + "/" + policy.Resource.Versions[0], kind: kind.Kind, namespace: b.namespace, name: b.route.Origin.Name,
		comments: []string{comment("From %s. Only routefeed's Gateway applies this kind; any other answers its rules with 500.", b.route.Origin.Ref)},
	}, "spec", strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"))
}
