package source

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
)

// The item types of connections and datagrams. They are apart from those of
// HTTP, where a TCP route would read as one for any host and any path.
const (
	StreamItem      ItemType = "stream"       // *StreamRoute
	StreamEntryItem ItemType = "stream-entry" // *StreamEntry
	UDPBackendItem  ItemType = "udp-backend"  // *UDPBackend
)

// The protocols of streams, and of the listeners that carry them.
const (
	ProtocolTLS Protocol = "TLS"
	ProtocolTCP Protocol = "TCP"
	ProtocolUDP Protocol = "UDP"
)

// IsStream reports whether p is TLS, TCP or UDP.
func (p Protocol) IsStream() bool { return p == ProtocolTLS || p == ProtocolTCP || p == ProtocolUDP }

// A StreamMatch says which connections or datagrams a route is for.
type StreamMatch struct {
	Protocol Protocol `json:"protocol"`
	// Port is that of a TCP or UDP route which no listener gives one. A TLS route
	// of an ingress class shares the class's HTTPS port, and is passed through.
	Port int32 `json:"port,omitempty"`
	// SendProxy starts each connection to a target with a header of the PROXY
	// protocol, version 1, which names the client.
	SendProxy bool `json:"sendProxy,omitempty"`
}

// A StreamRoute says where TLS or TCP connections, or UDP datagrams, go.
//
// In a [Draft] it is an [IngressValues] with Stream set, so that it is attached,
// guarded and checked as any route is. The feed publishes it in this form. Its
// fields mean what they do there.
type StreamRoute struct {
	StreamMatch
	// Host is the server name of a TLS route: a name, a wildcard, or empty for any.
	Host     string   `json:"host,omitempty"`
	AnyDepth bool     `json:"anyDepth,omitempty"`
	Targets  []Target `json:"targets"`
	// Filters are only guards and policies.
	Filters     []Filter    `json:"filters,omitempty"`
	Entry       *Entry      `json:"entry,omitempty"`
	Unattached  string      `json:"unattached,omitempty"`
	Attachments Attachments `json:"attachments,omitzero"`
	Name        string      `json:"name,omitempty"`
	Field       string      `json:"field,omitempty"`
	Origin      *Origin     `json:"origin"`
	Line        int32       `json:"line,omitempty"`
	Order       int32       `json:"order"`
}

// ItemType returns [StreamItem].
func (*StreamRoute) ItemType() ItemType { return StreamItem }

// ItemID is equal for routes with the same entry, protocol, port and host.
func (s *StreamRoute) ItemID() string {
	id := s.Entry.appendID(make([]byte, 0, 128))
	return string(id) + JoinID(string(s.Protocol), strconv.Itoa(int(s.Port)), s.Host, strconv.FormatBool(s.AnyDepth))
}

// Listener returns the listener that serves the route, or nil.
func (s *StreamRoute) Listener() *Listener { return orZero(s.Entry).Listener }

// ListensOn returns the route's own port or its listener's, or 0 if neither has one.
func (s *StreamRoute) ListensOn() int32 {
	if l := s.Listener(); l != nil {
		return l.Port
	}
	return s.Port
}

// Terminates reports whether the listener ends TLS, so that targets get plain text.
func (s *StreamRoute) Terminates() bool {
	l := s.Listener()
	return l != nil && l.Protocol == ProtocolTLS && !l.Passthrough
}

// String describes what the route matches, as in "tls://db.example.com:443".
func (s *StreamRoute) String() string {
	host := s.Host
	if host == "" {
		host = "*"
	}
	if port := s.ListensOn(); port != 0 {
		host = net.JoinHostPort(host, strconv.Itoa(int(port)))
	}
	return strings.ToLower(string(s.Protocol)) + "://" + host
}

// Values returns the route in the form that it has in a draft.
func (s *StreamRoute) Values() *IngressValues {
	return &IngressValues{
		Stream: &s.StreamMatch, Host: s.Host, AnyDepth: s.AnyDepth, Targets: s.Targets, Filters: s.Filters,
		Entry: s.Entry, Unattached: s.Unattached, Attachments: s.Attachments,
		Name: s.Name, Field: s.Field, Origin: s.Origin, Line: s.Line, Order: s.Order,
	}
}

func (v *IngressValues) streamRoute() *StreamRoute {
	filters := v.Filters
	if forHTTP := func(f Filter) bool { return !f.isOpen() }; slices.ContainsFunc(filters, forHTTP) {
		filters = slices.DeleteFunc(slices.Clone(filters), forHTTP)
	}
	return &StreamRoute{
		StreamMatch: *v.Stream, Host: v.Host, AnyDepth: v.AnyDepth, Targets: v.Targets, Filters: filters,
		Entry: v.Entry, Unattached: v.Unattached, Attachments: v.Attachments,
		Name: v.Name, Field: v.Field, Origin: v.Origin, Line: v.Line, Order: v.Order,
	}
}

// check says why no connection can match.
func (m *StreamMatch) check(host string) error {
	switch {
	case m == nil:
	case !m.Protocol.IsStream():
		return fmt.Errorf("the protocol %q is not TLS, TCP or UDP", m.Protocol)
	case m.Port < 0 || m.Port > 65535:
		return fmt.Errorf("the port %d is not from 1 to 65535", m.Port)
	case m.Protocol != ProtocolTLS && host != "":
		return fmt.Errorf("%s has no server names, so it cannot be matched by the host %q", m.Protocol, host)
	}
	return nil
}

// CompareStreams says which of two routes wins a connection that both match, and
// by which criterion. The result is negative if a wins.
func CompareStreams(a, b *StreamRoute) (int, Criterion) {
	if sa, sb := hostname.Specificity(a.Host), hostname.Specificity(b.Host); sa != sb {
		return trueFirst(sa > sb, sb > sa), ByHost
	}
	if c, by := a.Origin.compare(b.Origin); c != 0 {
		return c, by
	}
	return int(a.Order - b.Order), ByOrder
}

// A StreamEntry is the published form of an [Entry] whose listener is for TLS, TCP or UDP.
type StreamEntry struct{ Entry }

// ItemType returns [StreamEntryItem].
func (*StreamEntry) ItemType() ItemType { return StreamEntryItem }

// A UDPBackend holds the endpoints of a Service's UDP port, whose number a TCP
// port may have too.
type UDPBackend struct{ Backend }

// ItemType returns [UDPBackendItem].
func (*UDPBackend) ItemType() ItemType { return UDPBackendItem }

// Published returns an item of a draft as sinks get it: a [StreamRoute] or a
// [StreamEntry] where it is for streams, and otherwise the item itself.
func Published(item Item) Item {
	switch item := item.(type) {
	case *IngressValues:
		if item.Stream != nil {
			return item.streamRoute()
		}
	case *Entry:
		if item.Listener != nil && item.Listener.Protocol.IsStream() {
			return &StreamEntry{*item}
		}
	}
	return item
}

// RouteOf returns a route of either type in the form that it has in a draft, and
// nil for any other item.
func RouteOf(item Item) *IngressValues {
	switch item := item.(type) {
	case *IngressValues:
		return item
	case *StreamRoute:
		return item.Values()
	}
	return nil
}

// Barrier returns the guard that keeps a client from a target, or from the route
// as a whole if target is nil. It returns nil if the client may pass.
//
// A stream shows nothing but its client's address, so only a guard that is a
// [Judge] of that can let it pass, and only if applies says that the caller knows it.
func (s *StreamRoute) Barrier(target *Target, client netip.Addr, applies func(*Filter) bool) *Filter {
	for _, filters := range [...][]Filter{s.Filters, orZero(target).Filters} {
		for i := range filters {
			f := &filters[i]
			if !f.IsGuard() {
				continue
			}
			if f.IsUnread() || f.Policy.Problem() != nil || f.Policy.Phase != PhaseAddress || !applies(f) {
				return f
			}
			if status, known := f.Policy.Judge(&Request{Client: client, Size: -1}); status != 0 || !known {
				return f
			}
		}
	}
	return nil
}
