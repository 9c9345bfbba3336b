package apisix

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const endpointWeight = 100

// These are APISIX's own defaults. The sink spells them out, so that what it
// reads back is what it wrote, whether or not that APISIX fills defaults in.
var (
	activeHealthy   = thresholds{Interval: 1, Statuses: []int{200, 302}, Successes: 2}
	activeUnhealthy = thresholds{Interval: 1, Statuses: []int{404, 429, 500, 501, 502, 503, 504, 505}, HTTPFailures: 5, TCPFailures: 2, Timeouts: 3}
	passiveHealthy  = thresholds{
		Statuses:  []int{200, 201, 202, 203, 204, 205, 206, 207, 208, 226, 300, 301, 302, 303, 304, 305, 306, 307, 308},
		Successes: 5,
	}
	passiveUnhealthy = thresholds{Statuses: []int{429, 500, 503}, HTTPFailures: 5, TCPFailures: 2, Timeouts: 7}
)

const (
	probeTimeout     = time.Second
	probeConcurrency = 10
)

func settingsOf(p reach.Policy) settings {
	s := settings{
		Type:   string(cmp.Or(p.Balancer, reach.RoundRobin)),
		HashOn: string(cmp.Or(p.Hash.On, reach.HashVariable)), Key: p.Hash.Key,
		Scheme:   string(cmp.Or(p.Scheme, reach.HTTP)),
		Retries:  p.Retries,
		PassHost: string(cmp.Or(p.PassHost, reach.HostOfRequest)), UpstreamHost: p.Host,
	}
	if t := p.Timeouts; t != (reach.Timeouts{}) {
		s.Timeout = &timeout{seconds(t.Connect), seconds(t.Send), seconds(t.Read)}
	}
	if a := p.Active; a != nil {
		s.Checks = &checks{Active: &check{
			Type: string(cmp.Or(a.Type, reach.HTTP)), Timeout: seconds(cmp.Or(a.Timeout, probeTimeout)),
			Concurrency: cmp.Or(a.Concurrency, probeConcurrency), Host: a.Host, Port: a.Port, Path: cmp.Or(a.Path, "/"),
			Verify: new(!a.SkipVerify), Headers: append([]string(nil), a.Headers...),
			Healthy: activeHealthy.withHealthy(a.Healthy), Unhealthy: activeUnhealthy.withUnhealthy(a.Unhealthy),
		}}
		if c := p.Passive; c != nil {
			s.Checks.Passive = &check{
				Type:    string(cmp.Or(c.Type, reach.HTTP)),
				Healthy: passiveHealthy.withHealthy(c.Healthy), Unhealthy: passiveUnhealthy.withUnhealthy(c.Unhealthy),
			}
		}
	}
	return s
}

// schemeOf lets a port's appProtocol stand in for a policy's scheme. A backend
// that asks for TLS is never reached in the clear.
func schemeOf(b *source.Backend, scheme reach.Scheme) reach.Scheme {
	scheme = cmp.Or(scheme, protocolSchemes[strings.ToLower(b.AppProtocol)], reach.HTTP)
	if _, secured := reach.TrustAttachment.Get(b.Attachments); secured {
		return cmp.Or(securedSchemes[scheme], scheme)
	}
	return scheme
}

var (
	// APISIX speaks HTTP/2 to an upstream only under the names of gRPC.
	protocolSchemes = map[string]reach.Scheme{
		"https": reach.HTTPS, "wss": reach.HTTPS, "kubernetes.io/wss": reach.HTTPS,
		"grpc": reach.GRPC, "h2c": reach.GRPC, "kubernetes.io/h2c": reach.GRPC, "grpcs": reach.GRPCS,
	}
	securedSchemes = map[reach.Scheme]reach.Scheme{reach.HTTP: reach.HTTPS, reach.GRPC: reach.GRPCS, reach.TCP: reach.TLS}
)

// seconds is exact to the millisecond, as nginx's timers are, and so survives
// the 14 digits with which APISIX writes numbers.
func seconds(d time.Duration) float64 { return float64(max(d.Milliseconds(), 1)) / 1000 }

func (t thresholds) with(interval time.Duration, statuses []int) thresholds {
	t.Interval = cmp.Or(int(interval/time.Second), t.Interval)
	if len(statuses) > 0 {
		t.Statuses = statuses
	}
	return t
}

func (t thresholds) withHealthy(h reach.Healthy) thresholds {
	t.Successes = cmp.Or(h.Successes, t.Successes)
	return t.with(h.Interval, h.Statuses)
}

func (t thresholds) withUnhealthy(u reach.Unhealthy) thresholds {
	t.HTTPFailures, t.TCPFailures = cmp.Or(u.HTTPFailures, t.HTTPFailures), cmp.Or(u.TCPFailures, t.TCPFailures)
	t.Timeouts = cmp.Or(u.Timeouts, t.Timeouts)
	return t.with(u.Interval, u.Statuses)
}

// endpointNodes has a dual-stack pod once, in the Service's first family.
func endpointNodes(b *source.Backend) (nodes nodeList) {
	endpoints := b.Usable()
	is4 := len(b.ClusterIPs) == 0 || b.ClusterIPs[0].Is4()
	preferred := func(e source.Endpoint) bool { return e.Address.Addr().Is4() == is4 }
	narrow := slices.ContainsFunc(endpoints, preferred)
	for _, e := range endpoints {
		if !narrow || preferred(e) {
			nodes = append(nodes, newNode(e.Address.Addr().String(), int32(e.Address.Port()), endpointWeight))
		}
	}
	return nodes
}

func externalNodes(b *source.Backend, p reach.Policy) (nodes nodeList) {
	if b.ExternalName != "" {
		nodes = append(nodes, newNode(strings.TrimSuffix(b.ExternalName, "."), b.Port, endpointWeight))
	}
	for _, n := range p.ExternalNodes {
		nodes = append(nodes, newNode(n.Host, n.Port, n.Weight))
	}
	return nodes
}

func newNode(host string, port int32, weight int) node {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return node{host, port, weight}
}
