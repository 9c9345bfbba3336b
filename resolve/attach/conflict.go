package attach

import (
	"fmt"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/match/ports"
	"github.com/routefeed/routefeed/source"
)

// conflicts holds the Conflicted condition of an object's listeners that have
// a conflict, by their position.
type conflicts map[int]Condition

// A socket is what a listener occupies, or with anyHost, that it occupies the
// port for its protocol at all.
type socket struct {
	port     int32
	protocol source.Protocol
	hostname string
}

const anyHost = "*"

// A holder is the first object on a socket, and how many listeners it has there.
type holder struct {
	object    source.Ref
	listeners int
}

// A portMap merges the listeners of a Gateway and of its ListenerSets, in their
// order of precedence. A listener whose protocol is not known occupies nothing: it
// must not put a supported one out of service.
type portMap map[socket]holder

// merge adds an object's listeners. Those that clash with an earlier object
// lose to it. Those that clash with each other all lose, but keep later objects
// from taking their place.
func (m portMap) merge(object source.Ref, listeners []listenerSpec) conflicts {
	var lost conflicts
	mark := func() {
		for i := range listeners {
			if _, done := lost[i]; done {
				continue
			}
			if c, ok := m.clash(object, &listeners[i]); ok {
				if lost == nil {
					lost = conflicts{}
				}
				lost[i] = c
			}
		}
	}
	mark()
	for i, l := range listeners {
		if _, done := lost[i]; done || l.invalid != "" || !carriesHTTP(l.protocol()) && !l.protocol().IsStream() {
			continue
		}
		for _, hostname := range [...]string{l.hostname, anyHost} {
			s := socket{l.Port, l.protocol(), hostname}
			if h, taken := m[s]; !taken || h.object == object {
				m[s] = holder{object, h.listeners + 1}
			}
		}
	}
	mark()
	return lost
}

// bySNI pairs the protocols that share a port, told apart by the server name.
var bySNI = map[source.Protocol]source.Protocol{source.HTTPS: source.ProtocolTLS, source.ProtocolTLS: source.HTTPS}

func (m portMap) clash(object source.Ref, l *listenerSpec) (Condition, bool) {
	if l.invalid != "" {
		return Condition{}, false
	}
	for _, other := range ports.Rivals[l.protocol()] {
		if h, taken := m[socket{l.Port, other, anyHost}]; taken && other != l.protocol() {
			return holds(gatewayv1.ListenerReasonProtocolConflict,
				fmt.Sprintf("another listener of %s uses the port %d for %s; move one of them to another port", h.object, l.Port, other)), true
		}
	}
	h, taken := m[socket{l.Port, bySNI[l.protocol()], l.hostname}]
	if !taken {
		h, taken = m[socket{l.Port, l.protocol(), l.hostname}]
		taken = taken && (h.object != object || h.listeners > 1)
	}
	switch {
	case taken && (l.protocol() == source.ProtocolTCP || l.protocol() == source.ProtocolUDP):
		return holds(gatewayv1.ListenerReasonProtocolConflict,
			fmt.Sprintf("another listener of %s has the %s port %d; move one of them to another port", h.object, l.protocol(), l.Port)), true
	case taken:
		return holds(gatewayv1.ListenerReasonHostnameConflict,
			fmt.Sprintf("another listener of %s has the same hostname on the port %d; change the hostname or the port of one of them", h.object, l.Port)), true
	}
	return Condition{}, false
}
