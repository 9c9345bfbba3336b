package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

// Forwarding says how one route reaches its backends.
var Forwarding = source.NewTuning[Upstream]("forwarding", source.PhaseEdit)

// Upstream fills in what the backend's own [reach.Policy] leaves open.
type Upstream struct {
	Scheme reach.Scheme `json:"scheme,omitempty"`
	// ClientScheme uses HTTPS just for the requests that came by it.
	ClientScheme bool           `json:"clientScheme,omitempty"`
	Timeouts     reach.Timeouts `json:"timeouts,omitzero"`
	Balancer     reach.Balancer `json:"balancer,omitempty"`
	// HashBy, if set, picks the endpoint by consistent hashing.
	HashBy Template `json:"hashBy,omitempty"`
	// ClusterIP sends requests to the Service's own address, if it has one.
	ClusterIP bool      `json:"clusterIP,omitempty"`
	Failover  *Failover `json:"failover,omitempty"`
}

// Failover says when a request is tried again, on another endpoint if there is one.
type Failover struct {
	// Tries counts the first too. Zero is one for each endpoint.
	Tries int `json:"tries,omitempty"`
	// Within, if set, is the time after which no further try starts.
	Within    time.Duration `json:"within,omitempty"`
	OnError   bool          `json:"onError,omitempty"`
	OnTimeout bool          `json:"onTimeout,omitempty"`
	Statuses  []int         `json:"statuses,omitempty"`
	// Unsafe also repeats a POST, PATCH or LOCK that a backend may have seen.
	Unsafe bool `json:"unsafe,omitempty"`
}

// String implements [fmt.Stringer].
func (u Upstream) String() string {
	var words []string
	add := func(set bool, format string, args ...any) {
		if set {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	add(u.Scheme != "", "by %s", u.Scheme)
	add(u.ClientScheme, "by the client's scheme")
	add(u.ClusterIP, "to the cluster IP")
	add(u.HashBy != "", "hashed by %s", u.HashBy)
	add(u.Balancer != "", "balanced by %s", u.Balancer)
	add(u.Timeouts.Read > 0, "waiting %g s for each read", u.Timeouts.Read.Seconds())
	if u.Timeouts.Read == 0 { // which otherwise stands for all three
		add(u.Timeouts.Connect > 0, "waiting %g s to connect", u.Timeouts.Connect.Seconds())
		add(u.Timeouts.Send > 0, "waiting %g s for each write", u.Timeouts.Send.Seconds())
	}
	if f := u.Failover; f != nil {
		add(f.Tries > 1, "up to %d times", f.Tries)
	}
	return strings.TrimSpace("forward " + strings.Join(words, ", "))
}

// Validate implements [source.Validator].
func (u Upstream) Validate() error {
	return cmp.Or(in("hashBy", u.HashBy.Validate()),
		check(slices.Contains([]reach.Scheme{"", reach.HTTP, reach.HTTPS, reach.GRPC, reach.GRPCS}, u.Scheme), "scheme", "use http, https, grpc or grpcs"),
		check(min(u.Timeouts.Connect, u.Timeouts.Send, u.Timeouts.Read) >= 0, "timeouts", "use 0 or more"),
		check(u.Failover == nil || u.Failover.Tries >= 0, "failover.tries", "use 0 or more"))
}
