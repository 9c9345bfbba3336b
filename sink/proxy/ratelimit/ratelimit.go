// Package ratelimit applies [policy.RateLimit] and [policy.ConnectionLimit]. Each
// replica counts for itself.
package ratelimit

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source/policy"
)

// maxClients is how many clients one limit remembers, in some 7 MB. Beyond that it
// forgets the one that has been quiet for longest.
const maxClients = 32 << 10

// New returns the handler for rates.
func New() handler.Handler {
	return handler.New(policy.RateLimit, func(_ context.Context, limit policy.Rate, _ *handler.Setup) (handler.Middleware, error) {
		buckets, err := simplelru.NewLRU[netip.Addr, *rate.Limiter](maxClients, nil)
		var mu sync.Mutex
		bucketOf := func(client netip.Addr) *rate.Limiter {
			mu.Lock()
			defer mu.Unlock()
			bucket, ok := buckets.Get(client)
			if !ok {
				bucket = rate.NewLimiter(rate.Limit(float64(limit.Requests)/limit.Period().Seconds()), cmp.Or(limit.Burst, limit.Requests))
				buckets.Add(client, bucket)
			}
			return bucket
		}
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if client := handler.CallOf(r).Request.Client; limit.Exempt.Contains(client) || bucketOf(client).Allow() {
				next.ServeHTTP(w, r)
			} else {
				handler.Refuse(w, r, cmp.Or(limit.Status, http.StatusTooManyRequests), "too many requests")
			}
		}), err
	})
}

// NewConnections returns the handler for the requests that are under way.
func NewConnections() handler.Handler {
	return handler.New(policy.ConnectionLimit, func(_ context.Context, limit policy.Connections, _ *handler.Setup) (handler.Middleware, error) {
		var mu sync.Mutex
		underWay := map[netip.Addr]int{}
		add := func(client netip.Addr, delta int) bool {
			mu.Lock()
			defer mu.Unlock()
			switch n := underWay[client] + delta; {
			case n > limit.Max:
				return false
			case n == 0:
				delete(underWay, client)
			default:
				underWay[client] = n
			}
			return true
		}
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if client := handler.CallOf(r).Request.Client; !limit.Exempt.Contains(client) {
				if !add(client, +1) {
					handler.Refuse(w, r, cmp.Or(limit.Status, http.StatusTooManyRequests), "too many requests at once")
					return
				}
				defer add(client, -1)
			}
			next.ServeHTTP(w, r)
		}), nil
	})
}
