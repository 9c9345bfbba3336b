package proxy

import (
	"maps"
	"net/http"
	"net/netip"
	"strings"
)

const (
	forwardedFor   = "X-Forwarded-For"
	forwardedHost  = "X-Forwarded-Host"
	forwardedProto = "X-Forwarded-Proto"
)

// identifyClient runs before the lookup, so that a forged header picks no route.
func (x *exchange) identifyClient() {
	r := x.request
	x.conn, _ = r.Context().Value(connKey{}).(*clientConn)
	x.client, _ = netip.ParseAddrPort(r.RemoteAddr)
	x.realClient = x.client.Addr().Unmap().WithZone("")
	if x.trusted = x.proxy.trusts(x.realClient); x.trusted {
		x.realClient = realClient(x.realClient, r.Header[forwardedFor], x.proxy.trusts)
		x.claimedScheme = schemeIn(r.Header[forwardedProto])
		return
	}
	for name := range r.Header {
		if describesClient(name) {
			x.request = r.WithContext(r.Context())
			x.request.Header = maps.Clone(r.Header)
			maps.DeleteFunc(x.request.Header, func(name string, _ []string) bool { return describesClient(name) })
			return
		}
	}
}

// describesClient takes underscores for hyphens, as CGI and its heirs do.
func describesClient(name string) bool {
	if name == "" || name[0] != 'X' && name[0] != 'F' {
		return false
	}
	name = strings.ReplaceAll(name, "_", "-")
	return hasPrefixFold(name, "X-Forwarded-") || strings.EqualFold(name, "X-Real-Ip") || name == "Forwarded"
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func (x *exchange) setForwarded(h http.Header) {
	x.forwarded = [...]string{x.clientAddress(), x.request.Host, x.scheme()}
	if x.trusted {
		in := x.request.Header
		if earlier := in[forwardedFor]; len(earlier) > 0 {
			x.forwarded[0] = strings.Join(earlier, ", ") + ", " + x.forwarded[0]
		}
		for i, name := range [...]string{forwardedHost, forwardedProto} {
			if value := in.Get(name); value != "" {
				x.forwarded[i+1] = value
			}
		}
	}
	if x.dropsChain && x.realClient.IsValid() {
		x.forwarded[0] = x.realClient.String()
	}
	h[forwardedFor], h[forwardedHost], h[forwardedProto] = x.forwarded[0:1:1], x.forwarded[1:2:2], x.forwarded[2:3:3]
}

func (x *exchange) clientAddress() string {
	if !x.client.IsValid() {
		return "unknown"
	}
	remote := x.request.RemoteAddr
	return strings.Trim(remote[:strings.LastIndexByte(remote, ':')], "[]")
}
