package attach

import (
	"slices"
	"strconv"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// publish derives the conditions that depend on references, and puts the fact
// and the entries into the draft. It runs again whenever a reference fails.
func (g *Gateway) publish(o *resolve.Object) {
	_, again := GatewayFact.Get(o.Facts)
	for i := range g.Listeners {
		g.settle(&g.Listeners[i])
	}
	g.summarize(o.Is(kinds.ListenerSet))
	GatewayFact.Set(&o.Facts, g)

	if !again {
		for i := range g.Listeners {
			if l := &g.Listeners[i]; g.serves(l) {
				o.Items = append(o.Items, g.withTLS(l, source.Entry{Class: g.Class, Controller: g.Controller, Listener: &source.Listener{
					Gateway: g.Gateway, Parent: o.Origin.Ref, Name: l.Name, Protocol: l.Protocol, Port: l.Port, Hostname: l.Hostname, Passthrough: l.Passthrough,
				}}))
			}
		}
		return
	}
	// Other resolvers may have changed or dropped entries since.
	for i := range g.Listeners {
		l := &g.Listeners[i]
		entry, at := entryOf(o.Items, l)
		switch {
		case entry == nil:
		case g.serves(l):
			o.Items[at] = g.withTLS(l, *entry)
		default:
			o.Items = slices.Delete(o.Items, at, at+1)
		}
	}
}

// entryOf finds a listener's entry among the items of its object.
func entryOf(items []source.Item, l *Listener) (*source.Entry, int) {
	if l.malformed {
		return nil, 0 // its name may be another listener's
	}
	for i, item := range items {
		if e, ok := item.(*source.Entry); ok && e.Listener != nil && e.Listener.Name == l.Name {
			return e, i
		}
	}
	return nil, 0
}

func (g *Gateway) serves(l *Listener) bool { return g.refusal == nil && l.Accepted.Status }

func (g *Gateway) settle(l *Listener) {
	f := g.tls.frontendOf(l)
	if l.Accepted.Status && f.validates && !anyValid(f.cas) {
		l.Accepted = fails(gatewayv1.ListenerReasonNoValidCACertificate, "no CA for validating clients is usable; correct the Gateway's tls.frontend")
	}
	l.ResolvedRefs = resolvedRefs(slices.Concat(l.certificates, f.cas))
	if l.ResolvedRefs.Status && len(l.InvalidKinds) > 0 {
		l.ResolvedRefs = fails(gatewayv1.ListenerReasonInvalidRouteKinds, invalidKind(l, l.InvalidKinds[0]))
	}
	l.Usable = g.serves(l) && (len(l.certificates) == 0 || anyValid(l.certificates))
}

func (g *Gateway) summarize(isSet bool) {
	var invalid, unresolved []string
	for _, l := range g.Listeners {
		// The conformance suite also holds a missing certificate against a ListenerSet.
		if !l.Accepted.Status || isSet && !l.Usable {
			invalid = append(invalid, strconv.Quote(l.Name))
		}
		if !l.ResolvedRefs.Status {
			unresolved = append(unresolved, strconv.Quote(l.Name))
		}
	}
	switch {
	case g.refusal != nil:
		g.Accepted = *g.refusal
	case len(invalid) == len(g.Listeners):
		g.Accepted = fails(gatewayv1.GatewayReasonListenersNotValid, "no listener is valid")
	case len(invalid) > 0:
		g.Accepted = holds(gatewayv1.GatewayReasonListenersNotValid, "all listeners are valid except "+strings.Join(invalid, ", "))
	default:
		g.Accepted = holds(gatewayv1.GatewayReasonAccepted, "")
	}
	if g.ResolvedRefs = resolvedRefs(g.tls.client); g.ResolvedRefs.Status && len(unresolved) > 0 {
		g.ResolvedRefs = fails(gatewayv1.GatewayReasonListenersNotResolved, "some references are not valid in "+strings.Join(unresolved, ", "))
	}
}

// withTLS returns a copy of entry with the current state of its references.
func (g *Gateway) withTLS(l *Listener, entry source.Entry) *source.Entry {
	listener := *entry.Listener
	entry.Listener = &listener
	listener.Certificates = nil
	for _, ref := range l.certificates {
		listener.Certificates = append(listener.Certificates, ref.secretRef())
	}
	for _, ref := range g.tls.client {
		BackendCertificate.Set(&listener.Attachments, ref.secretRef())
	}
	if f := g.tls.frontendOf(l); f.validates {
		validation := ClientValidation{AllowInsecure: f.allowInsecure}
		for _, ref := range f.cas {
			validation.CAs = append(validation.CAs, CA{ref.To, ref.invalid})
		}
		FrontendTLS.Set(&listener.Attachments, validation)
	}
	return &entry
}
