package nginx

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/endpoints"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
)

const passthrough = "ssl-passthrough"

// passThrough adds a TLS route for each host whose "/" the Ingress has, if it asks
// for that. Its other routes stay, for plain HTTP.
func (ing *ingress) passThrough(won []location) {
	ing.Annotation(passthrough) // which counts as read
	if !ing.annotations().flag(passthrough, false) || ing.dropped {
		return
	}
	for _, host := range ing.self.hosts {
		i := slices.IndexFunc(won, func(l location) bool { return l.host == host && l.path == "/" && len(l.route.Targets) > 0 })
		switch {
		case host == "" || hostname.IsWildcard(host):
			ing.notef(source.Warning, source.CodeUnsupported, ing.Field(passthrough), "ingress-nginx passes TLS through only for a whole name, so it ends TLS for %q; name each host", host)
		case i < 0:
			ing.notef(source.Warning, source.CodeUnsupported, ing.Field(passthrough), "TLS is passed through to the backend of the path /, which this Ingress does not have for %s; add it", host)
		default:
			from := won[i].route.Clone()
			route := source.IngressValues{
				Stream: &source.StreamMatch{Protocol: source.ProtocolTLS}, Host: host, Targets: from.Targets,
				Entry: from.Entry, Unattached: from.Unattached, Field: from.Field,
			}
			route.AddFilters(ing.streamGuards()...)
			ing.Routes = append(ing.Routes, route)
		}
	}
}

// streamGuards returns those that hold for TLS which is passed through. ingress-nginx
// applies none, but address lists can be applied, and a login that the Ingress itself
// asks for must not be left open.
func (ing *ingress) streamGuards() (guards []source.Filter) {
	for _, f := range slices.Concat(ing.guards, ing.logins, ing.hostGuards) {
		switch {
		case !f.IsGuard():
		case f.IsUnread(), f.Policy.Problem() != nil, policy.OnStreams(&f):
			guards = append(guards, f)
		case slices.Contains([]source.Phase{source.PhaseRate, source.PhaseSize, source.PhaseEdit}, f.Policy.Phase): // these are about requests
		case f.Extension.Kind != kinds.ConfigMap.Kind.Kind:
			ing.notef(source.Error, source.CodeUnsupported, ing.Field(passthrough),
				"the %s cannot be applied to TLS that is passed through, so that is refused; remove one of the two", f.Extension)
			guards = append(guards, f)
		}
	}
	return guards
}

// WithTCPServices opens the ports that a ConfigMap lists, as the controller's flag
// --tcp-services-configmap does. Whoever can write to it can expose any Service.
func WithTCPServices(namespace, name string) Option {
	return withServices(source.ProtocolTCP, namespace, name)
}

// WithUDPServices is [WithTCPServices] for --udp-services-configmap.
func WithUDPServices(namespace, name string) Option {
	return withServices(source.ProtocolUDP, namespace, name)
}

func withServices(protocol source.Protocol, namespace, name string) Option {
	return func(r *resolver) { r.services = append(r.services, serviceMap{protocol, namespace, name}) }
}

// A serviceMap names a ConfigMap whose keys are ports.
type serviceMap struct {
	protocol        source.Protocol
	namespace, name string
}

// resolver returns the one that gives the ConfigMap its routes.
func (m serviceMap) resolver(entry *source.Entry) resolve.Resolver {
	ports := resolve.NewInput(kinds.ConfigMap, func(c *corev1.ConfigMap) (map[string]string, bool) {
		return c.Data, c.Namespace == m.namespace && c.Name == m.name
	})
	return resolve.New(resolve.Description{
		Name:     "nginx-" + strings.ToLower(string(m.protocol)) + "-services",
		Inputs:   []resolve.Dependency{ports, endpoints.Input()},
		Subjects: []source.Resource{kinds.ConfigMap},
	}, func(o *resolve.Object) error {
		if !o.Is(kinds.ConfigMap) || o.Origin.Namespace != m.namespace || o.Origin.Name != m.name {
			return nil
		}
		data, _ := ports.Get(o, m.namespace, m.name)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			field := "data." + key
			route, decodes, err := m.parse(key, data[key])
			if err != nil {
				o.Findf(source.Error, source.CodeInvalid, field, "%v; the port stays closed until that is corrected", err)
				continue
			}
			if decodes {
				o.Findf(source.Warning, source.CodeUnmodelled, field, "the PROXY protocol is read by the sender's address, not by the port; pass --proxy-protocol, and name the load balancer's networks in --trusted-proxies")
			}
			route.Entry, route.Field, route.Targets[0].Field = entry, field, field
			o.Routes = append(o.Routes, route)
		}
		endpoints.Check(o)
		return nil
	})
}

// parse reads a port and "NAMESPACE/SERVICE:PORT[:PROXY][:PROXY]", where the first
// PROXY is for what clients send and the second for what the Service gets.
func (m serviceMap) parse(key, value string) (route source.IngressValues, decodes bool, err error) {
	port, err := strconv.ParseUint(key, 10, 16)
	if err != nil || port == 0 {
		return route, false, fmt.Errorf("%q is no port from 1 to 65535", key)
	}
	parts := append(strings.Split(strings.TrimSpace(value), ":"), "", "", "")
	namespace, name, _ := strings.Cut(parts[0], "/")
	isFlag := func(part string) bool { return part == "" || strings.EqualFold(part, "PROXY") }
	if validate.Label(namespace) != nil || validate.Label(name) != nil || parts[1] == "" || len(parts) > 7 || !isFlag(parts[2]) || !isFlag(parts[3]) {
		return route, false, fmt.Errorf("%q is not NAMESPACE/SERVICE:PORT[:PROXY][:PROXY]", value)
	}
	target := source.ServiceTarget(namespace, name, 0)
	if number, err := strconv.ParseUint(parts[1], 10, 16); err == nil {
		target.Port = int32(number)
	} else {
		target.PortName = parts[1]
	}
	isTCP := m.protocol == source.ProtocolTCP
	route.Stream = &source.StreamMatch{Protocol: m.protocol, Port: int32(port), SendProxy: isTCP && parts[3] != ""}
	route.Targets = []source.Target{target}
	return route, isTCP && parts[2] != "", nil
}
