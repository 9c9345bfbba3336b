package proxy

import (
	"slices"
	"time"

	"github.com/routefeed/routefeed/source/reach"
)

// pick returns an endpoint of a pool that has some. It prefers one that is
// healthy and that the request has not tried, but never gives up for lack of one.
func (p *pool) pick(x *exchange, tried []*endpoint) *endpoint {
	if len(p.endpoints) == 1 {
		return p.endpoints[0]
	}
	candidates := p.endpoints
	if len(tried) > 0 {
		candidates = without(candidates, func(e *endpoint) bool { return slices.Contains(tried, e) })
	}
	if p.policy.Passive != nil {
		now := time.Since(epoch)
		candidates = without(candidates, func(e *endpoint) bool { return e.ejectedAt(now) })
	}
	if e := x.pinned(candidates); e != nil {
		return e
	}
	if p.policy.Balancer == reach.ConsistentHash {
		if key, ok := x.hashKey(p.policy.Hash); ok {
			return highestScore(candidates, hashOf(key))
		}
	}
	turn := p.turn.Load()
	if len(tried) == 0 { // a retry that took a turn would skew the rotation
		turn = p.turn.Add(1)
	}
	first := int(turn % uint64(len(candidates)))
	best := candidates[first]
	if p.policy.Balancer == reach.LeastConnections {
		for i := 1; i < len(candidates); i++ {
			if e := candidates[(first+i)%len(candidates)]; e.load.Load() < best.load.Load() {
				best = e
			}
		}
	}
	return best
}

// without leaves out the unwanted endpoints, unless that is all of them.
func without(endpoints []*endpoint, unwanted func(*endpoint) bool) []*endpoint {
	if slices.ContainsFunc(endpoints, unwanted) {
		if rest := slices.DeleteFunc(slices.Clone(endpoints), unwanted); len(rest) > 0 {
			return rest
		}
	}
	return endpoints
}

// highestScore is rendezvous hashing: all replicas agree, and when an endpoint
// comes or goes only its own keys move.
func highestScore(endpoints []*endpoint, key uint64) *endpoint {
	best, highest := endpoints[0], uint64(0)
	for _, e := range endpoints {
		// The finalizer of SplitMix64.
		score := key ^ e.hash
		score = (score ^ score>>30) * 0xbf58476d1ce4e5b9
		score = (score ^ score>>27) * 0x94d049bb133111eb
		if score ^= score >> 31; score > highest {
			best, highest = e, score
		}
	}
	return best
}
