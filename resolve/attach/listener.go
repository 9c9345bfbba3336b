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
)

// The protocols of the Gateway API that carry no HTTP routes.
const (
	protocolTLS = source.Protocol(gatewayv1.TLSProtocolType)
	protocolTCP = source.Protocol(gatewayv1.TCPProtocolType)
	protocolUDP = source.Protocol(gatewayv1.UDPProtocolType)
)

func carriesHTTP(p source.Protocol) bool { return p == source.HTTP || p == source.HTTPS }

// A listenerSpec is a listener as its own object defines it.
type listenerSpec struct {
	gatewayv1.Listener
	hostname string
	// invalid says why the API server would reject the listener, and what to do.
	invalid string
}

func (l *listenerSpec) protocol() source.Protocol { return source.Protocol(l.Protocol) }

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
		case l.Protocol == gatewayv1.HTTPSProtocolType && l.TLS != nil && ptr.Deref(l.TLS.Mode, gatewayv1.TLSModeTerminate) != gatewayv1.TLSModeTerminate:
			spec.invalid = "an HTTPS listener must terminate TLS; set tls.mode to Terminate or use the protocol TLS"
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
			Accepted:   holds(gatewayv1.ListenerReasonAccepted, ""),
			Conflicted: fails(gatewayv1.ListenerReasonNoConflicts, ""),
			malformed:  spec.invalid != "",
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
		case carriesHTTP(l.Protocol):
		case l.Protocol == protocolTLS, l.Protocol == protocolTCP, l.Protocol == protocolUDP, strings.Contains(string(l.Protocol), "/"):
			refuse(source.Note, source.CodeUnsupported, fails(gatewayv1.ListenerReasonUnsupportedProtocol,
				fmt.Sprintf("the protocol %q is for other kinds of route, which this feed does not carry", l.Protocol)))
		default:
			refuse(source.Warning, source.CodeUnsupported, fails(gatewayv1.ListenerReasonUnsupportedProtocol,
				fmt.Sprintf("the protocol %q is not known; use HTTP or HTTPS for routes to attach", l.Protocol)))
		}
		r.allowRoutes(o, l, ptr.Deref(spec.AllowedRoutes, gatewayv1.AllowedRoutes{}), field+".allowedRoutes")
		if l.Protocol == source.HTTPS && spec.TLS != nil {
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
	if len(allowed.Kinds) == 0 && carriesHTTP(l.Protocol) {
		l.SupportedKinds = r.routeKinds
	}
	for i, k := range allowed.Kinds {
		kind := source.Kind{Group: string(ptr.Deref(k.Group, gatewayv1.GroupName)), Kind: string(k.Kind)}
		switch {
		case slices.Contains(l.SupportedKinds, kind):
		case !carriesHTTP(l.Protocol):
			l.InvalidKinds = append(l.InvalidKinds, kind)
		case slices.Contains(r.routeKinds, kind):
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
