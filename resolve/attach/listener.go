package attach

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// streamKinds has the one kind of route for each protocol of streams.
var streamKinds = map[source.Protocol][]source.Kind{
	source.ProtocolTLS: {kinds.TLSRoute.Kind},
	source.ProtocolTCP: {kinds.TCPRoute.Kind},
	source.ProtocolUDP: {kinds.UDPRoute.Kind},
}

// kindsFor returns the kinds of route that a protocol carries.
func (r *resolver) kindsFor(p source.Protocol) []source.Kind {
	if carriesHTTP(p) {
		return r.routeKinds
	}
	return streamKinds[p]
}

func carriesHTTP(p source.Protocol) bool { return p == source.HTTP || p == source.HTTPS }

// A listenerSpec is a listener as its own object defines it.
type listenerSpec struct {
	gatewayv1.Listener
	hostname string
	// invalid says why the API server would reject the listener, and what to do.
	invalid string
}

func (l *listenerSpec) protocol() source.Protocol { return source.Protocol(l.Protocol) }

func (l *listenerSpec) mode() gatewayv1.TLSModeType {
	return ptr.Deref(ptr.Deref(l.TLS, gatewayv1.ListenerTLSConfig{}).Mode, gatewayv1.TLSModeTerminate)
}

func trimListeners(listeners []gatewayv1.Listener) []listenerSpec {
	specs := make([]listenerSpec, len(listeners))
	names := map[gatewayv1.SectionName]bool{}
	for i, l := range listeners {
		spec := listenerSpec{Listener: l, hostname: string(ptr.Deref(l.Hostname, ""))}
		switch {
		case l.Name == "" || names[l.Name]:
			spec.invalid = "the listener has no name of its own; give it one"
		case validation.IsValidPortNum(int(l.Port)) != nil:
			spec.invalid = fmt.Sprintf("the port %d is out of range; use one from 1 to 65535", l.Port)
		case spec.hostname != "" && validation.IsDNS1123Subdomain(strings.TrimPrefix(spec.hostname, "*.")) != nil:
			spec.invalid = fmt.Sprintf("the hostname %q is not valid; use a lower-case DNS name or a wildcard such as *.example.com", spec.hostname)
		case l.Protocol == gatewayv1.HTTPProtocolType && l.TLS != nil:
			spec.invalid = "an HTTP listener cannot have tls; remove it or use HTTPS"
		case l.Protocol == gatewayv1.HTTPSProtocolType && spec.mode() != gatewayv1.TLSModeTerminate:
			spec.invalid = "an HTTPS listener must terminate TLS; set tls.mode to Terminate or use the protocol TLS"
		case l.Protocol == gatewayv1.TLSProtocolType && (l.TLS == nil || spec.mode() != gatewayv1.TLSModeTerminate && spec.mode() != gatewayv1.TLSModePassthrough):
			spec.invalid = "a TLS listener needs tls.mode; set it to Passthrough or Terminate"
		case (l.Protocol == gatewayv1.TCPProtocolType || l.Protocol == gatewayv1.UDPProtocolType) && (l.TLS != nil || l.Hostname != nil):
			spec.invalid = fmt.Sprintf("a %s listener has neither a hostname nor tls; remove them or use the protocol TLS", l.Protocol)
		}
		names[l.Name] = true
		specs[i] = spec
	}
	return specs
}

func listenerField(i int) string { return fmt.Sprintf("spec.listeners[%d]", i) }

// addListeners works out the state of an object's listeners, and reports on them.
func (r *resolver) addListeners(o *resolve.Object, g *Gateway, specs []listenerSpec, lost conflicts) {
	if len(specs) == 0 {
		o.Findf(source.Error, source.CodeInvalid, "spec.listeners", "there is no listener; add one").Reason = string(gatewayv1.GatewayReasonListenersNotValid)
	}
	g.Listeners = make([]Listener, len(specs))
	for i := range specs {
		spec, l, field := &specs[i], &g.Listeners[i], listenerField(i)
		*l = Listener{
			Name: string(spec.Name), Protocol: spec.protocol(), Port: spec.Port, Hostname: spec.hostname,
			Passthrough: spec.mode() == gatewayv1.TLSModePassthrough,
			Accepted:    holds(gatewayv1.ListenerReasonAccepted, ""),
			Conflicted:  fails(gatewayv1.ListenerReasonNoConflicts, ""),
			malformed:   spec.invalid != "",
		}
		refuse := func(severity source.Severity, code source.Code, c Condition) {
			l.Accepted = c
			o.Findf(severity, code, field, "%s", c.Message).Reason = c.Reason
		}
		switch conflict, conflicted := lost[i]; {
		case spec.invalid != "":
			refuse(source.Error, source.CodeInvalid, fails(gatewayv1.ListenerReasonUnsupportedValue, spec.invalid))
		case conflicted:
			l.Conflicted = conflict
			refuse(source.Error, source.CodeConflict, fails(conflict.Reason, conflict.Message))
		case spec.TLS != nil && len(spec.TLS.Options) > 0 && r.checkParameters: // they may restrict who connects, or how
			refuse(source.Error, source.CodeUnsupported, fails(gatewayv1.ListenerReasonUnsupportedValue, "this controller takes no tls.options; remove them"))
		case r.kindsFor(l.Protocol) != nil:
			if spec.TLS != nil && len(spec.TLS.Options) > 0 {
				o.Findf(source.Note, source.CodeUnsupported, field+".tls.options", "these options are left to the Gateway's controller")
			}
		case strings.Contains(string(l.Protocol), "/") || l.Protocol == "HBONE": // that of Istio's waypoints
			refuse(source.Note, source.CodeUnsupported, fails(gatewayv1.ListenerReasonUnsupportedProtocol,
				fmt.Sprintf("the protocol %q is for other kinds of route, which this feed does not carry", l.Protocol)))
		default:
			refuse(source.Warning, source.CodeUnsupported, fails(gatewayv1.ListenerReasonUnsupportedProtocol,
				fmt.Sprintf("the protocol %q is not known; use HTTP, HTTPS, TLS, TCP or UDP", l.Protocol)))
		}
		r.allowRoutes(o, l, ptr.Deref(spec.AllowedRoutes, gatewayv1.AllowedRoutes{}), field+".allowedRoutes")
		if l.terminates() && spec.TLS != nil {
			for j, ref := range spec.TLS.CertificateRefs {
				l.certificates = append(l.certificates, secretReference(o, ServerCertificate, ref, fmt.Sprintf("%s.tls.certificateRefs[%d]", field, j)))
			}
		}
	}
}

func (r *resolver) allowRoutes(o *resolve.Object, l *Listener, allowed gatewayv1.AllowedRoutes, field string) {
	from := ptr.Deref(allowed.Namespaces, gatewayv1.RouteNamespaces{})
	var err error
	if l.from, err = newNamespaceRule(o.Origin.Namespace, ptr.Deref(from.From, gatewayv1.NamespacesFromSame), from.Selector); err != nil {
		o.Findf(source.Error, source.CodeInvalid, field+".namespaces", "%v; correct it, for until then no route attaches", err)
	}
	carried := r.kindsFor(l.Protocol)
	if len(allowed.Kinds) == 0 {
		l.SupportedKinds = carried
	}
	for i, k := range allowed.Kinds {
		kind := source.Kind{Group: string(ptr.Deref(k.Group, gatewayv1.GroupName)), Kind: string(k.Kind)}
		switch {
		case slices.Contains(l.SupportedKinds, kind):
		case carried == nil:
			l.InvalidKinds = append(l.InvalidKinds, kind)
		case slices.Contains(carried, kind):
			l.SupportedKinds = append(l.SupportedKinds, kind)
		default:
			l.InvalidKinds = append(l.InvalidKinds, kind)
			severity, code := source.Warning, source.CodeInvalid
			if kind.Group != gatewayv1.GroupName && kind.Group != "" {
				severity, code = source.Note, source.CodeUnsupported // may be the gateway's own extension
			}
			o.Findf(severity, code, fmt.Sprintf("%s.kinds[%d]", field, i), "%s", invalidKind(l, kind)).Reason = string(gatewayv1.ListenerReasonInvalidRouteKinds)
		}
	}
}

func invalidKind(l *Listener, kind source.Kind) string {
	return fmt.Sprintf("the kind %s is not supported with the protocol %s; remove it from allowedRoutes", kind, l.Protocol)
}

// terminates reports whether the listener ends TLS itself.
func (l *Listener) terminates() bool {
	return l.Protocol == source.HTTPS || l.Protocol == source.ProtocolTLS && !l.Passthrough
}
