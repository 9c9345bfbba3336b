package memory

import (
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/source"
)

// A Scope narrows a lookup to some entries. The zero Scope has all of them.
// Naming both ingress classes and a Gateway gives the entries of both.
type Scope struct {
	// Class names an ingress class. Ingresses stands for all classes.
	Class     string
	Ingresses bool
	// Namespace and Gateway name a Gateway, and Listener one of its listeners.
	Namespace, Gateway, Listener string
	// Source leaves out the routes of all other sources.
	Source string

	// Scheme, "http" or "https", replaces the request's own, as behind a proxy
	// that has ended TLS.
	Scheme string
	// Port is the listener port that the request came in on. It replaces the
	// port in the request's host, and no listener on another port answers.
	Port int32
}

// Includes reports whether the route's entry and source are in the scope.
func (s *Scope) Includes(route *source.IngressValues) bool {
	return s.includes(route.Origin, route.Entry)
}

func (s *Scope) includes(origin *source.Origin, entry *source.Entry) bool {
	if s.Source != "" && s.Source != origin.Source {
		return false
	}
	if s.Class == "" && !s.Ingresses && s.Gateway == "" {
		return true
	}
	if entry == nil || !entry.Listener.OfGateway() {
		return s.Ingresses || s.Class != "" && entry != nil && entry.Class == s.Class
	}
	return source.ListenerName{Namespace: s.Namespace, Gateway: s.Gateway, Listener: s.Listener}.Includes(entry.Listener)
}

// GatewayScope returns the scope that "NAMESPACE/NAME[/LISTENER]" names.
func GatewayScope(text string) (Scope, error) {
	name, err := source.ParseListenerName(text)
	return Scope{Namespace: name.Namespace, Gateway: name.Gateway, Listener: name.Listener}, err
}

// closedBy says why a listener does not take the request.
func (s *search) closedBy(l *source.Listener) Mismatch {
	if !l.Assumed && (l.Protocol == source.HTTPS) != s.secure {
		return MismatchScheme
	}
	if l.Port != s.port && l.Port != 0 && s.portNarrows(l) {
		return MismatchPort
	}
	if s.view.hasFences(listenerFence) && s.fenced(listenerFence, l.Hostname, func(e *source.Entry) bool { return e.Listener.Port == l.Port && e.Listener.Gateway == l.Gateway }) {
		return MismatchListener
	}
	return ""
}

// portNarrows reports whether the request's port rules out l, which has another.
func (s *search) portNarrows(l *source.Listener) bool {
	k := portKey{secure: s.secure, port: s.port}
	switch scope := &s.scope; {
	case scope.Port != 0:
		return true
	case scope.Listener != "":
		return false
	case scope.Gateway != "":
		k.gateway = l.Gateway
	}
	_, someListenerHasIt := s.view.ports[k]
	return someListenerHasIt
}

func (s *search) hostIsOwned(route *source.IngressValues) bool {
	return s.view.hasFences(ownerFence) && s.fenced(ownerFence, route.Host, func(e *source.Entry) bool { return sameEntry(e, route.Entry) })
}

func (v *view) hasFences(k kind) bool {
	return (v.kinds[namedHost]|v.kinds[wildcardHost]|v.kinds[anyHost])>>k&1 != 0
}

// fenced reports whether the request's host has a fence that is more specific
// than the pattern, in an entry that counts.
func (s *search) fenced(k kind, pattern string, counts func(*source.Entry) bool) bool {
	v := s.view
	if pattern != "" && !hostname.IsWildcard(pattern) {
		return false
	}
	specificity := hostname.Specificity(pattern)
	l := level{key: key{kind: k, host: s.host}}
	for more := true; more && (l.class == namedHost || len(l.host) > specificity); more = s.broaden(&l) {
		if !v.uses(l.class, k) {
			continue
		}
		for n := v.list(l.hash()); n != nil; n = n.next.Load() {
			if n.has(&l.key) && n.visibleIn(v.epoch) && (!l.deep || n.anyDepth) && counts(n.route.Entry) {
				return true
			}
		}
	}
	return false
}

// sameEntry reports whether a and b have the same ID, without building it.
func sameEntry(a, b *source.Entry) bool {
	if a == b {
		return true
	}
	var unnamed source.Entry
	if a == nil {
		a = &unnamed
	}
	if b == nil {
		b = &unnamed
	}
	la, lb := a.Listener, b.Listener
	if la == nil || lb == nil {
		return la == lb && a.Class == b.Class && a.Group == b.Group
	}
	return la.Parent == lb.Parent && la.Name == lb.Name
}
