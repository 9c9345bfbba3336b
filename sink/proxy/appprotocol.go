package proxy

import (
	"fmt"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

// An appProtocol is how to speak to a port that names one.
type appProtocol struct{ http2, encrypted bool }

var appProtocols = map[string]appProtocol{
	"": {}, "http": {}, "tcp": {}, "ws": {}, "kubernetes.io/ws": {}, "grpc-web": {},
	"kubernetes.io/h2c": {http2: true}, "h2c": {http2: true}, "http2": {http2: true}, "grpc": {http2: true},
	"kubernetes.io/wss": {encrypted: true}, "wss": {encrypted: true}, "https": {encrypted: true},
	"grpcs": {http2: true, encrypted: true},
}

func appProtocolOf(b *source.Backend) (_ appProtocol, known bool) {
	p, known := appProtocols[strings.ToLower(b.AppProtocol)]
	return p, known
}

// unknownProtocols has, by port, the protocols of the few Services that name one
// which the proxy does not speak, and that no policy overrides.
var (
	unknownProtocols = resolve.NewResolvedInput(kinds.Service, func(d *source.Draft) (ports map[int32]string, _ bool) {
		for _, item := range d.Items {
			b, ok := item.(*source.Backend)
			if !ok {
				continue
			}
			_, secured := reach.TrustAttachment.Get(b.Attachments)
			if _, known := appProtocolOf(b); !known && !secured && reach.Of(b).Scheme == "" {
				if ports == nil {
					ports = map[int32]string{}
				}
				ports[b.Port] = b.AppProtocol
			}
		}
		return ports, ports != nil
	})
	anyUnknownProtocol = resolve.NewIndex(unknownProtocols, func(map[int32]string) []string { return []string{""} })
)

// checkProtocols refuses such a backend for a Gateway's route, as the Gateway API
// prescribes. For an Ingress the field is only a hint.
func checkProtocols(o *resolve.Object) {
	if len(o.Routes) == 0 || o.Routes[0].Stream != nil || !anyUnknownProtocol.Has(o, "") {
		return
	}
	for t := range o.Targets() {
		ports, _ := unknownProtocols.Get(o, t.Namespace, t.Name)
		name, unknown := ports[t.Port]
		if !unknown || t.Invalid != nil || t.Resource != nil {
			continue
		}
		message := fmt.Sprintf("the port %d of Service %s/%s has the appProtocol %q, which the proxy does not speak", t.Port, t.Namespace, t.Name, name)
		if o.Binding == nil || !o.Binding.Gateways {
			o.Findf(source.Warning, source.CodeUnsupported, t.Field, "%s; it sends HTTP/1.1 in the clear", message)
			continue
		}
		t.Invalid = &source.Problem{Code: source.CodeUnsupported, Message: message + "; use http, https, kubernetes.io/h2c, kubernetes.io/ws or kubernetes.io/wss"}
		o.Findf(source.Error, t.Invalid.Code, t.Field, "%s", t.Invalid.Message).Reason = string(gatewayv1.RouteReasonUnsupportedProtocol)
	}
}
