package convert

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
	"github.com/routefeed/routefeed/source/reach"
)

func peerOf(route *source.IngressValues) (peer policy.Peer) {
	for f := range route.AllFilters() {
		if own, ok := policy.BackendTLS.Get(f.Policy); ok {
			peer = own
		}
	}
	return peer
}

// towards returns the route as it is for one of its targets, which may have filters of its own.
func towards(route *source.IngressValues, t *source.Target) *source.IngressValues {
	return &source.IngressValues{Filters: route.Filters, GRPC: route.GRPC, Targets: []source.Target{*t}}
}

func speaksTLS(route *source.IngressValues) bool { return upstreamOf(route).Scheme.Encrypted() }

func speaksGRPC(route *source.IngressValues) bool {
	return route.GRPC != nil || upstreamOf(route).Scheme.IsGRPC()
}

// trustBackends reports whether a BackendTLSPolicy checks at least what the route does.
func (b *body) trustBackends() bool {
	peer := peerOf(b.route)
	return !peer.Verify || speaksTLS(b.route) && (peer.AnyName || isHost(peer.Name))
}

const appProtocolH2C = "kubernetes.io/h2c"

// noteProtocol writes what it takes to reach the targets by TLS or HTTP/2.
func (b *body) noteProtocol() {
	for _, t := range b.route.Targets {
		switch {
		case b.dry || t.Invalid != nil || t.Resource != nil:
		case speaksTLS(towards(b.route, &t)):
			b.writeTrust(&t)
		case !speaksGRPC(towards(b.route, &t)) || b.kind == "GRPCRoute":
		case b.h2c[b.route.Backend(&t)]:
			b.use("HTTPRouteBackendProtocolH2C")
		default:
			b.doubt(b.route, "a GRPCRoute cannot hold all rules of its host, so this is an HTTPRoute; give port %d of Service %s/%s the appProtocol %s, and have it in the input",
				portOf(&t), t.Namespace, t.Name, appProtocolH2C)
		}
	}
}

// sectionOf names a target's port as a BackendTLSPolicy does. Without a name that
// stands for the whole Service.
func (in *input) sectionOf(route *source.IngressValues, t *source.Target) objectID {
	return objectID{cmp.Or(in.portNames[route.Backend(t)], t.PortName), t.Namespace, t.Name}
}

func (b *body) writeTrust(t *source.Target) {
	const kind = "BackendTLSPolicy"
	id, peer := b.sectionOf(b.route, t), peerOf(towards(b.route, t))
	if _, written := b.trusts[id]; written {
		return
	}
	b.trusts[id] = peer
	b.use(kind)
	h := head{kind: kind, namespace: t.Namespace, name: t.Name, comments: []string{comment("From %s.", b.route.Origin.Ref)}}
	var spec, targets, validation block
	var todos []string
	before := len(b.objects)
	todo := func(format string, args ...any) {
		validation, todos = append(validation, comment("TODO: "+format+".", args...)), append(todos, fmt.Sprintf(format, args...))
	}
	host, trusted := t.Name+"."+t.Namespace+".svc", "wellKnownCACertificates: System"
	if isHost(peer.Name) {
		host = peer.Name
	}
	from := func(name string) string {
		return `caCertificateRefs: [{group: "", kind: ConfigMap, name: ` + scalar(name) + "}]"
	}
	switch {
	case !peer.Verify:
		todo("a Gateway verifies the backend, so name its host, and its CA in caCertificateRefs")
	case peer.CAs != "":
		trusted = from(b.writeCAs(h, peer.CAs))
	default: // only a ConfigMap is in the API's core
		trusted = from(peer.Secret.Name)
		todo("copy ca.crt from the Secret %s into a ConfigMap of that name in %s; a client certificate in it belongs under tls.backend of the Gateway", peer.Secret.Name, t.Namespace)
	}
	if peer.Verify && peer.AnyName {
		todo("a Gateway also checks the backend's name, so make sure that its certificate has this one")
	}
	targets.item(`{group: "", ` + flow("kind", "Service", "name", scalar(t.Name), "sectionName", scalar(id.kind))[1:])
	spec.add("targetRefs", targets)
	spec.add("validation", append(validation, "hostname: "+scalar(host), trusted))
	// Of two policies for a port the older counts, and only an earlier output may be replaced.
	if name, exists := b.policyFor(id); exists && b.contents[objectID{kind, h.namespace, name}] != spec.content() {
		b.doubt(b.route, "the BackendTLSPolicy %s/%s covers its backend already, so none is written; make sure that it has the backend's name and CA", h.namespace, name)
		b.objects = b.objects[:before] // without its ConfigMap
		return
	} else if exists {
		h.name = name
	}
	name := b.addBeside(h, "spec", spec)
	for _, text := range todos {
		b.doubt(b.route, "complete the BackendTLSPolicy %s/%s: %s", h.namespace, name, text)
	}
}

// policyFor names a BackendTLSPolicy in the input that covers a port.
func (in *input) policyFor(section objectID) (name string, exists bool) {
	for _, id := range [...]objectID{section, {"", section.namespace, section.name}} {
		if names := in.trusted[id]; len(names) > 0 {
			return slices.Min(names), true
		}
	}
	return "", false
}

// writeCAs writes a ConfigMap with the certificates that a policy trusts, and returns its name.
func (b *body) writeCAs(of head, pem string) string {
	h := head{apiVersion: "v1", kind: "ConfigMap", namespace: of.namespace, name: of.name + "-backend-ca", comments: of.comments}
	return b.addBeside(h, "data", block{"ca.crt: " + scalar(pem)})
}

// secured has the Services' ports that the output, as it is read back, reaches by TLS.
type secured map[source.BackendID]bool

func securedIn(read []sink.Change) secured {
	all := secured{}
	for _, change := range read {
		if b, ok := change.New.(*source.Backend); ok {
			_, all[source.BackendID{Namespace: b.Namespace, Name: b.Name, Port: b.Port}] = reach.TrustAttachment.Get(b.Attachments)
		}
	}
	return all
}

// withoutProtocol returns a copy of a route without what it says of its backends' protocol,
// if the output says the same by a route's kind or by a BackendTLSPolicy. The comparison
// knows neither, and shows what is left as lost.
func (o *output) withoutProtocol(route *source.IngressValues, byTLS secured) source.IngressValues {
	lacksH2C := func(t source.Target) bool { return !o.h2c[route.Backend(&t)] }
	kept := !speaksGRPC(route) || o.asGRPC[route] || !speaksTLS(route) && !slices.ContainsFunc(route.Targets, lacksH2C)
	for i := range route.Targets {
		t := &route.Targets[i]
		if t.Invalid != nil || t.Resource != nil {
			continue
		}
		_, exists := o.policyFor(o.sectionOf(route, t))
		switch has, wanted := exists || byTLS[source.BackendID{Namespace: t.Namespace, Name: t.Name, Port: portOf(t)}], speaksTLS(towards(route, t)); {
		case has && !wanted:
			o.doubt(route, "it reaches port %d of Service %s/%s in the clear, but a BackendTLSPolicy covers that port too; narrow it by a sectionName, or add the Service to the input",
				portOf(t), t.Namespace, t.Name)
		case wanted && (!has || !reflect.DeepEqual(o.trusts[o.sectionOf(route, t)], peerOf(towards(route, t)))):
			kept = false
		}
	}
	if !kept || upstreamOf(route).Scheme == "" {
		return *route
	}
	without := func(filters []source.Filter) []source.Filter {
		return slices.DeleteFunc(withUpstream(filters, func(u *policy.Upstream) { u.Scheme = "" }), func(f source.Filter) bool {
			return speaksTLS(route) && f.Policy != nil && f.Policy.Type == policy.BackendTLS.Name && f.Policy.Invalid == nil
		})
	}
	plain := route.Clone()
	plain.Filters = without(route.Filters)
	for i := range plain.Targets {
		plain.Targets[i].Filters = without(plain.Targets[i].Filters)
	}
	return plain
}
