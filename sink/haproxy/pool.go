package haproxy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
	"github.com/routefeed/routefeed/source/reach"
)

// These pools answer 500 and 404.
const (
	refusalPool = "r-500"
	noRoutePool = "r-404"
)

// failurePools are in every config, by their rules, so that a route can lose its
// target without a reload.
var failurePools = map[string]string{deny + "404": noRoutePool, deny + "500": refusalPool, deny + "503": "r-503"}

// A pool is what HAProxy calls a backend: some rules, and then servers.
type pool struct {
	poolID
	name string
	// servers has those that the process knows, and whether each is in use.
	servers map[string]bool
}

type poolID struct {
	rules   string
	backend source.BackendID // zero if the rules answer every request
	grpc    bool
}

func slotName(n int) string { return "b" + strconv.Itoa(n) }

// poolFor returns the name of the pool for a route's requests to a target, which
// may be nil.
func (p *plan) poolFor(route *source.IngressValues, t *source.Target) string {
	if refusalOf(route) != nil {
		return refusalPool
	}
	rules, forwards, _ := rulesOf(route, t, p.config.Ports)
	id := poolID{rules: strings.Join(rules, "\n  ")}
	if forwards {
		id.backend, id.grpc = route.Backend(t), route.GRPC != nil || schemeOf(route) == reach.GRPC
	}
	p.decodes = p.decodes || route.Decoded
	if name, ok := failurePools[id.rules]; ok {
		return name
	}
	known := p.pools[id]
	if known == nil {
		known = &pool{poolID: id, servers: map[string]bool{}}
		if id.rules == "" {
			known.name = slotName(p.slots)
			p.slots++
		} else {
			known.name = "r" + strconv.Itoa(len(p.pools))
		}
		p.pools[id], p.fresh, p.byBackend[id.backend] = known, append(p.fresh, known), append(p.byBackend[id.backend], known)
	}
	return known.name
}

// schemeOf returns the one that a route asks to reach its backends by, if any.
func schemeOf(route *source.IngressValues) reach.Scheme {
	for f := range route.AllFilters() {
		if u, ok := policy.Forwarding.Get(f.Policy); ok && u.ClientScheme {
			return reach.HTTPS
		} else if ok && u.Scheme != "" {
			return u.Scheme
		}
	}
	return ""
}

// wanted returns the servers that the pool should have, each by name with its
// settings, and the file of CAs that they need.
func (p *pool) wanted(w *world) (servers map[string]string, cas file) {
	b := w.backends[p.backend]
	if b == nil {
		return nil, file{}
	}
	settings, cas, err := serverSettings(b, p.grpc)
	if err != nil {
		return nil, file{}
	}
	servers = map[string]string{}
	endpoints := b.Usable()
	for _, e := range endpoints {
		// A dual-stack pod is listed twice. IPv4 comes first, and is enough.
		if address := e.Address.Addr(); address.Is4() == endpoints[0].Address.Addr().Is4() {
			line := fmt.Sprintf("%s:%d%s", address.WithZone(""), e.Address.Port(), settings)
			servers["s"+digest(line)] = line
		}
	}
	return servers, cas
}

// A file is one that a config refers to. Its name follows from its content.
type file struct{ name, content string }

// serverSettings says how to speak to a backend's endpoints, or why HAProxy cannot.
func serverSettings(b *source.Backend, grpc bool) (settings string, cas file, err error) {
	scheme := reach.Of(b).Scheme
	if scheme == "" {
		switch b.AppProtocol {
		case "kubernetes.io/h2c", "h2c", "grpc":
			scheme = reach.GRPC
		case "kubernetes.io/wss", "https", "HTTPS":
			scheme = reach.HTTPS
		}
	}
	http2 := grpc || scheme.IsGRPC()
	trust, hasTrust := reach.TrustAttachment.Get(b.Attachments)
	switch {
	case scheme == reach.TCP || scheme == reach.TLS || scheme == reach.UDP:
		return "", cas, fmt.Errorf("the scheme %s", scheme)
	case !hasTrust && scheme.Encrypted():
		return "", cas, errors.New("TLS without a BackendTLSPolicy")
	case !hasTrust && http2:
		return " proto h2", cas, nil
	case !hasTrust:
		return "", cas, nil
	case trust.Invalid != nil || !isWord(trust.Hostname):
		return "", cas, errors.New("an invalid BackendTLSPolicy")
	case len(trust.DNSNames)+len(trust.URIs) > 0:
		return "", cas, errors.New("a check of subject alternative names")
	}
	cas = file{name: "@system-ca"}
	if !trust.SystemCAs {
		cas = file{"ca-" + digest(trust.CAs) + ".pem", trust.CAs}
	}
	protocol := "http/1.1"
	if http2 {
		protocol = "h2"
	}
	return fmt.Sprintf(" ssl verify required ca-file %s sni str(%s) verifyhost %[2]s alpn %s",
		cas.name, trust.Hostname, protocol), cas, nil
}
