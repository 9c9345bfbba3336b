package inspect

import (
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

var httpsOnly = regexp.MustCompile(`/((force-)?ssl-redirect|redirect-to-https|http-to-https|force-https)$`)

// asksForHTTPS reports whether an unread annotation has an Ingress's controller redirect plain requests.
func (d *differ) asksForHTTPS(s side, route *source.IngressValues) bool {
	return route.Listener() == nil && slices.ContainsFunc(d.unread[s].leftovers[route.Origin.Ref], func(l leftover.Setting) bool {
		value := strings.ToLower(strings.TrimSpace(route.Origin.Annotations.Get(l.Key)))
		if !httpsOnly.MatchString(l.Key) || slices.Contains([]string{"", "false", "disabled"}, value) {
			return false
		}
		reader, serving := controller.VendorIn(l.Key), controller.Vendor(route.Entry)
		_, hasTLS := route.Certificate()
		// Only an ALB has its certificates elsewhere; for the others ssl-redirect waits for one.
		return (reader == "" || serving == "" || reader == serving) && (hasTLS || reader == "alb" || !strings.HasSuffix(l.Key, "/ssl-redirect"))
	})
}

// settleHTTPS holds such an annotation to what a Gateway does with a plain request. A redirect
// to HTTPS may stand for it, which leaves a doubt, whereas a backend cannot.
func (d *differ) settleHTTPS(change Change, both [sides]Outcome, r *http.Request) Change {
	for s, own := range both {
		other := both[1-s]
		if l := other.Route.Listener(); l == nil || l.Protocol != source.HTTP || !d.asksForHTTPS(side(s), own.Route) ||
			own.Destinations[0].verdict.Action != source.Forward {
			continue
		}
		secure := absoluteURL(r)
		secure.Scheme, secure.Host = "https", secure.Hostname()
		switch to := other.Destinations[0]; {
		case to.verdict.Action == source.Forward:
			return ChangeRedirect
		case usualPort.ReplaceAllString(to.Location, "$1$2$3$4") == secure.String():
			return ""
		}
	}
	return change
}

// upstreamOf returns how a route asks to reach its backends.
func upstreamOf(route *source.IngressValues) (u policy.Upstream, meaning string) {
	for f := range route.AllFilters() {
		if u, ok := policy.Forwarding.Get(f.Policy); ok {
			return u, f.Policy.Meaning()
		}
	}
	return u, ""
}

const backendTLSPolicy = "BackendTLSPolicy.gateway.networking.k8s.io"

// isSaidOtherwise reports whether all that a setting asks for beyond its controller's habits is
// a backend's protocol, which the other side has by its route's kind or by a BackendTLSPolicy.
func (d *differ) isSaidOtherwise(s side, route *source.IngressValues, one setting, other *source.IngressValues, to *Destination) bool {
	u, meaning := upstreamOf(route)
	usual, known := d.unread[s].usual[route.Origin.Ref]
	if meaning != one.meaning || !known {
		return false
	}
	needsGRPC, needsTLS := u.Scheme.IsGRPC(), u.Scheme.Encrypted()
	hasPolicy := slices.ContainsFunc(d.unread[1-s].on(other, to.Target), func(u unread) bool { return u.name == backendTLSPolicy })
	if u.Scheme = usual.Scheme; !reflect.DeepEqual(u, usual) || !needsGRPC && !needsTLS || needsGRPC && other.GRPC == nil || needsTLS && !hasPolicy {
		return false
	}
	d.defaults[s][usual.String()] = true
	return true
}
