package proxy

import (
	"cmp"
	"math/rand/v2"
	"net"
	"net/http"
	"reflect"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/routefeed/routefeed/internal/placement"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

// A pool is one state of a backend, prepared for requests. Only backends that
// have had a request have one.
type pool struct {
	backend   *source.Backend
	policy    reach.Policy
	endpoints []*endpoint
	http2     bool
	secure    *secureTransports // nil in the clear
	turn      *atomic.Uint64    // outlives the state, like the endpoints
	inFlight  *atomic.Int64     // likewise
}

// An endpoint keeps its counts for as long as its address is usable.
type endpoint struct {
	address string // without a port for an ExternalName
	hash    uint64
	load    atomic.Int64
	health
}

type pools struct {
	byID sync.Map // source.BackendID to *poolSlot

	mu            sync.Mutex // taken only when a backend is new or has changed
	size, sweepAt int
}

type poolSlot struct{ current atomic.Pointer[pool] }

func (p *Proxy) poolOf(b *source.Backend) *pool {
	if slot, ok := p.pools.byID.Load(b.BackendID); ok {
		if current := slot.(*poolSlot).current.Load(); current.backend == b {
			return current
		}
	}
	p.pools.mu.Lock()
	defer p.pools.mu.Unlock()
	if found, ok := p.pools.byID.Load(b.BackendID); ok {
		slot := found.(*poolSlot)
		if old := slot.current.Load(); old.backend != b {
			slot.current.Store(p.newPool(b, old))
		}
		return slot.current.Load()
	}
	p.sweepPools()
	turn := new(atomic.Uint64)
	turn.Store(uint64(rand.Uint32())) // so that replicas do not all start on one endpoint
	slot := new(poolSlot)
	slot.current.Store(p.newPool(b, &pool{turn: turn, inFlight: new(atomic.Int64)}))
	p.pools.byID.Store(b.BackendID, slot)
	p.pools.size++
	return slot.current.Load()
}

// sweepPools drops the pools of deleted backends whenever the number has doubled.
func (p *Proxy) sweepPools() {
	if p.pools.size < p.pools.sweepAt {
		return
	}
	for id, slot := range p.pools.byID.Range {
		if _, ok := p.table.Backend(id.(source.BackendID)); !ok {
			slot.(*poolSlot).current.Load().secure.closeIdle()
			p.pools.byID.Delete(id)
			p.pools.size--
		}
	}
	p.pools.sweepAt = max(2*p.pools.size, 64)
}

func (p *Proxy) newPool(b *source.Backend, old *pool) *pool {
	n := &pool{backend: b, policy: reach.Of(b), turn: old.turn, inFlight: old.inFlight}
	known := make(map[string]*endpoint, len(old.endpoints))
	for _, e := range old.endpoints {
		known[e.address] = e
	}
	for _, address := range p.addressesOf(b) {
		e := known[address]
		if e == nil {
			e = &endpoint{address: address, hash: hashOf(address)}
		}
		n.endpoints = append(n.endpoints, e)
	}

	scheme := n.policy.Scheme
	encrypted := scheme.Encrypted()
	n.http2 = scheme.IsGRPC()
	if scheme == "" {
		spoken, _ := appProtocolOf(b)
		n.http2, encrypted = spoken.http2, spoken.encrypted
	}
	var policy *reach.Trust
	if attached, ok := reach.TrustAttachment.Get(b.Attachments); ok {
		policy, encrypted = &attached, true
	}
	if encrypted && old.secure != nil && reflect.DeepEqual(old.secure.policy, policy) && old.secure.name == serverName(n) {
		n.secure = old.secure
		return n
	}
	old.secure.closeIdle()
	if encrypted {
		n.secure = newSecureTransports(policy, serverName(n))
	}
	return n
}

func (p *Proxy) addressesOf(b *source.Backend) []string {
	if b.ExternalName != "" && p.externalNames {
		return []string{b.ExternalName}
	}
	var addresses []string
	for _, e := range placement.Nearest(b, p.zone) {
		addresses = append(addresses, e.Address.String())
	}
	return addresses
}

// address points a request at one of the pool's endpoints.
func (p *pool) address(out *http.Request, e *endpoint, t *source.Target, keepHost bool) {
	out.URL.Scheme, out.URL.Host = "http", e.address
	if p.secure != nil {
		out.URL.Scheme = "https"
	}
	if p.backend.ExternalName != "" {
		where, _ := placement.Attachment.Get(p.backend.Attachments)
		out.URL.Host = net.JoinHostPort(e.address, strconv.Itoa(int(cmp.Or(where.ExternalPort, t.Port))))
	}
	switch {
	case keepHost:
	case p.policy.PassHost == reach.HostOfNode:
		out.Host = out.URL.Host
	case p.policy.PassHost == reach.HostRewritten:
		out.Host = p.policy.Host
	}
}
