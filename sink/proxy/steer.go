package proxy

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"time"
	"weak"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
	"github.com/routefeed/routefeed/source/reach"
)

// unsteered stands in for the steering of a request without handlers.
var unsteered handler.Steering

func (x *exchange) steering() *handler.Steering {
	if x.chain == nil {
		return &unsteered
	}
	return &x.chain.call.Steering
}

// steer returns the pool as the request's handlers want it.
func (x *exchange) steer(p *pool) *pool {
	s := x.steering()
	if s.Upstream == nil && s.TLS == nil {
		return p
	}
	steered := &x.chain.pool
	*steered, x.chain.started = *p, time.Now()
	encrypted := p.secure != nil
	if u := s.Upstream; u != nil {
		steered.balanceAs(u)
		if p.policy.Scheme == "" {
			steered.http2 = p.http2 || u.Scheme.IsGRPC()
			encrypted = encrypted || u.Scheme.Encrypted() || u.ClientScheme && x.asked.Scheme == "https"
		}
	}
	if encrypted && (p.secure == nil || s.TLS != nil && p.secure.policy == nil) {
		steered.secure = x.proxy.transportsWith(cmp.Or(s.TLS, unverified))
	}
	return steered
}

func (p *pool) balanceAs(u *policy.Upstream) {
	p.policy.Timeouts = cmp.Or(p.policy.Timeouts, u.Timeouts)
	switch {
	case p.policy.Balancer != "":
	case u.HashBy != "":
		p.policy.Balancer, p.policy.Hash = reach.ConsistentHash, reach.Hash{On: hashSteered}
	case u.Balancer == reach.LeastLatency: // the nearest that the proxy has
		p.policy.Balancer = reach.LeastConnections
	default:
		p.policy.Balancer = u.Balancer
	}
	if ips := p.backend.ClusterIPs; u.ClusterIP && len(ips) > 0 {
		address := netip.AddrPortFrom(ips[0], uint16(p.backend.Port)).String()
		p.endpoints = []*endpoint{{address: address, hash: hashOf(address)}}
	}
}

// hashSteered takes the key from the request's handlers.
const hashSteered reach.HashOn = "steered"

// unverified is for a route that names a scheme and no CA, and so asks for encryption alone.
var unverified = &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}

// transportsWith returns those for a handler's settings, which last as long as that keeps them.
func (p *Proxy) transportsWith(config *tls.Config) *secureTransports {
	key := weak.Make(config)
	found, ok := p.steered.Load(key)
	if !ok {
		if found, ok = p.steered.LoadOrStore(key, &secureTransports{config: config.Clone()}); !ok && config != unverified {
			runtime.AddCleanup(config, func(s *secureTransports) {
				p.steered.Delete(key)
				s.closeIdle()
			}, found.(*secureTransports))
		}
	}
	return found.(*secureTransports)
}

// failover returns the rule of the request's handlers, unless the route or the backend has its own.
func (x *exchange) failover() *policy.Failover {
	if u := x.steering().Upstream; u != nil && x.route.Retry == nil && x.pool.policy.Retries == nil {
		return u.Failover
	}
	return nil
}

// mayRepeatBody reports whether a failover may need what a backend has already read.
func (x *exchange) mayRepeatBody() bool {
	f := x.failover()
	return f != nil && (f.Unsafe || isIdempotent(x.request.Method))
}

func (x *exchange) mayFailOver(f *policy.Failover, retries int, res *http.Response, err error) bool {
	if retries+1 >= cmp.Or(f.Tries, len(x.pool.endpoints)) || f.Within > 0 && time.Since(x.chain.started) > f.Within {
		return false
	}
	if _, unsent := errors.AsType[dialError](err); !unsent && !f.Unsafe && !isIdempotent(x.request.Method) {
		return false
	}
	switch {
	case err == nil:
		return slices.Contains(f.Statuses, res.StatusCode)
	case isTimeout(err):
		return f.OnTimeout
	}
	return f.OnError
}

// pinned returns the endpoint that the request's session is with, if that is a candidate.
func (x *exchange) pinned(candidates []*endpoint) *endpoint {
	if id := x.steering().Endpoint; id != 0 {
		if i := slices.IndexFunc(candidates, func(e *endpoint) bool { return e.hash == id }); i >= 0 {
			return candidates[i]
		}
	}
	return nil
}

// drawFor is draw for a request whose login or session may name one of the targets.
func (x *exchange) drawFor(route *source.IngressValues) *source.Target {
	if t := x.loginTarget(route); t != nil {
		return t
	}
	for i := 0; len(route.Targets) > 1 && i < len(route.Filters); i++ {
		if session, ok := policy.Affinity.Get(route.Filters[i].Policy); ok && !session.Redraw {
			if t := session.TargetIn(x.request.Header, route.Targets); t != nil {
				return t
			}
		}
	}
	return draw(route.Targets)
}
