package proxy

import (
	"cmp"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/routefeed/routefeed/source/reach"
)

// The defaults of a passive check. The counts and statuses are those of APISIX.
const (
	defaultHTTPFailures = 5
	defaultTCPFailures  = 2
	defaultTimeouts     = 3
	defaultEjection     = 10 * time.Second
)

var defaultUnhealthy = []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable}

// epoch lets times be atomic integers on the monotonic clock.
var epoch = time.Now()

// health counts an endpoint's failures in a row. The proxy sends no probes, so
// an ejection ends by time. The counts stay: the next failure ejects again.
type health struct {
	httpFailures, tcpFailures, timeouts atomic.Int64
	ejectedUntil                        atomic.Int64 // since epoch
}

func (h *health) ejectedAt(now time.Duration) bool { return int64(now) < h.ejectedUntil.Load() }

func (h *health) observe(policy *reach.Policy, res *http.Response, err error) {
	check := policy.Passive
	rule := &check.Unhealthy
	statuses := rule.Statuses
	if len(statuses) == 0 {
		statuses = defaultUnhealthy
	}
	var eject bool
	switch judged := check.Type != reach.TCP; {
	case err != nil && isTimeout(err):
		eject = h.timeouts.Add(1) >= int64(cmp.Or(rule.Timeouts, defaultTimeouts))
	case err != nil:
		eject = h.tcpFailures.Add(1) >= int64(cmp.Or(rule.TCPFailures, defaultTCPFailures))
	case judged && slices.Contains(statuses, res.StatusCode):
		eject = h.httpFailures.Add(1) >= int64(cmp.Or(rule.HTTPFailures, defaultHTTPFailures))
	case !judged || len(check.Healthy.Statuses) == 0 || slices.Contains(check.Healthy.Statuses, res.StatusCode):
		h.httpFailures.Store(0)
		h.tcpFailures.Store(0)
		h.timeouts.Store(0)
	}
	if !eject {
		return
	}
	pause := defaultEjection
	if policy.Active != nil {
		pause = cmp.Or(policy.Active.Unhealthy.Interval, pause)
	}
	h.ejectedUntil.Store(int64(time.Since(epoch) + pause))
}
