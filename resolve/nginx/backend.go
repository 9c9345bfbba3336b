package nginx

import (
	"slices"
	"strconv"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A servicePort is what the dialect needs to know of a backend. It changes only with
// the first endpoint and the last.
type servicePort struct {
	number, onPods int32
	up             bool
}

var (
	services = resolve.NewResolvedInput(kinds.Service, func(d *source.Draft) (ports []servicePort, _ bool) {
		for _, item := range d.Items {
			if b, ok := item.(*source.Backend); ok && b.Subset == "" {
				port := servicePort{number: b.Port, up: b.ExternalName != ""}
				if usable := b.Usable(); len(usable) > 0 {
					port.up, port.onPods = true, int32(usable[0].Address.Port())
				}
				ports = append(ports, port)
			}
		}
		return ports, len(ports) > 0
	})
	// withEndpoints has one key, which is in use if the source knows of any endpoint.
	withEndpoints = resolve.NewIndex(services, func(ports []servicePort) []string {
		if slices.ContainsFunc(ports, func(p servicePort) bool { return p.onPods != 0 }) {
			return []string{""}
		}
		return nil
	})
)

// isUp reports whether a target has an endpoint. Manifests and feeds without any
// endpoints do not tell, so there it is enough that the target is valid.
func (ing *ingress) isUp(t *source.Target) bool {
	if t.Invalid != nil || ing.resolver.allUp {
		return t.Invalid == nil
	}
	ports, known := services.Get(ing.Object, t.Namespace, t.Name)
	return !known || slices.ContainsFunc(ports, func(p servicePort) bool { return p.up && (p.number == t.Port || p.number == 0) }) ||
		!withEndpoints.Has(ing.Object, "")
}

// acceptPodPort mends a target that names the port of the Service's pods, as
// ingress-nginx lets it.
func (ing *ingress) acceptPodPort(t *source.Target) {
	if t.Invalid == nil || t.Invalid.Code != source.CodeMissingBackend || t.PortName != "" {
		return
	}
	ports, _ := services.Get(ing.Object, t.Namespace, t.Name)
	if i := slices.IndexFunc(ports, func(p servicePort) bool { return p.onPods == t.Port }); i >= 0 {
		ing.forgetBackend(t)
		ing.notef(source.Note, source.CodeAmbiguous, t.Field, "%d is the port of the Service's pods, which only ingress-nginx accepts here; use %d", t.Port, ports[i].number)
		t.Port, t.Invalid = ports[i].number, nil
	}
}

func (ing *ingress) forgetBackend(t *source.Target) {
	ing.Findings = slices.DeleteFunc(ing.Findings, func(f source.Finding) bool {
		return f.Field == t.Field && (f.Code == source.CodeMissingBackend || f.Code == source.CodeAssumed)
	})
}

// firstPort returns the target for a Service that is named without a port.
func (ing *ingress) firstPort(namespace, name, field string) (source.Target, bool) {
	ports, found := services.Get(ing.Object, namespace, name)
	if !found && services.Assumed(ing.Object) {
		const message = "the default backend, Service %s/%s, is left out; add it to the files, since its port is not known"
		ing.notef(source.Note, source.CodeAssumed, field, message, namespace, name)
		ing.caveat(field, message, namespace, name)
		return source.Target{}, false
	}
	if !found {
		ing.notef(source.Warning, source.CodeMissingBackend, field, "the default backend, Service %s/%s, is not known or has no port; create it or correct the name", namespace, name)
		return source.Target{}, false
	}
	return source.ServiceTarget(namespace, name, ports[0].number), true
}

// generalFallback returns a route to the controller's own default backend, or nil.
func (ing *ingress) generalFallback() *source.IngressValues {
	if ref := ing.resolver.defaultBackend; ref.Name != "" {
		if t, ok := ing.firstPort(ref.Namespace, ref.Name, ""); ok {
			return &source.IngressValues{Entry: ing.entry, TLS: ing.tls, Targets: []source.Target{t}, Field: "spec.rules"}
		}
	}
	return nil
}

// resolveBackend settles where a location leads, and returns its canary, if it has one.
func (ing *ingress) resolveBackend(l *location) *split {
	if len(l.route.Targets) != 1 {
		return nil
	}
	service, t := serviceOf(&l.route), &l.route.Targets[0]
	ing.acceptPodPort(t)
	if ing.defaultBackend != nil && !ing.isUp(t) {
		ing.caveat(l.route.Field, "the default backend has its place only while Service %s/%s is missing or down; add or start that", t.Namespace, t.Name)
		l.route.AddFilters(source.Filter{RequestHeaders: &source.HeaderFilter{Set: append(ing.errorHeaders(t), source.Header{Name: "X-Code", Value: "503"})}})
		*t = *ing.defaultBackend
		return nil
	}
	m := ing.holder(isSplit, service)
	if m == nil || ing.has(isLost, m.splits[service].service) {
		return nil
	}
	s := m.splits[service]
	if ing.isUp(t) && ing.isUp(&s.target) {
		return &s
	}
	if s.weight > 0 || len(s.tests) > 0 {
		ing.caveat(l.route.Field, "the canary %s is left out only while its Service or the primary's is missing or down; add or start that", m.origin.Ref)
	}
	return nil
}

// errorHeaders tell a default backend whom it stands in for.
func (ing *ingress) errorHeaders(t *source.Target) []source.Header {
	return []source.Header{
		{Name: "X-Namespace", Value: ing.Origin.Namespace}, {Name: "X-Ingress-Name", Value: ing.Origin.Name},
		{Name: "X-Service-Name", Value: t.Name}, {Name: "X-Service-Port", Value: strconv.Itoa(int(t.Port))},
	}
}
