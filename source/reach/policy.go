// Package reach says how to reach the endpoints of a backend: balancing, health
// checks, timeouts and TLS. It is data alone. Resolvers fill it in, from whatever
// objects or annotations they read, and sinks need not know from which.
package reach

import (
	"time"

	"github.com/routefeed/routefeed/source"
)

// Attachment is the slot of a backend that holds its policy.
var Attachment = source.NewAttachment[Policy]("upstream")

// Of returns the policy of a backend. Without one it returns the zero Policy,
// which asks for the defaults.
func Of(b *source.Backend) Policy {
	policy, _ := Attachment.Get(b.Attachments)
	return policy
}

// A Policy says how to reach the endpoints of one backend. A resolver has
// checked its values and merged the port's own settings in. A zero field leaves
// the choice to the sink. In JSON, durations are nanoseconds.
type Policy struct {
	// Balancer is RoundRobin if empty.
	Balancer Balancer `json:"balancer,omitempty"`
	// Hash is set if and only if Balancer is ConsistentHash.
	Hash   Hash   `json:"hash,omitzero"`
	Scheme Scheme `json:"scheme,omitempty"`
	// Retries counts the tries on other endpoints after a connection has
	// failed or timed out. Zero turns them off; nil leaves them to the sink.
	Retries *int `json:"retries,omitempty"`
	// Timeouts has either all its members or none.
	Timeouts Timeouts `json:"timeouts,omitzero"`
	// Active is nil without health checks. Passive is set only beside Active,
	// which alone can bring an endpoint back.
	Active  *ActiveCheck  `json:"active,omitempty"`
	Passive *PassiveCheck `json:"passive,omitempty"`
	// PassHost is HostOfRequest if empty. Host is set only with HostRewritten.
	PassHost PassHost `json:"passHost,omitempty"`
	Host     string   `json:"host,omitempty"`
	// ExternalNodes stand in for the endpoints of a backend that has no Service.
	ExternalNodes []Node `json:"externalNodes,omitempty"`
}

// A Balancer picks an endpoint for each request.
type Balancer string

// The balancers.
const (
	RoundRobin       Balancer = "roundrobin"
	ConsistentHash   Balancer = "chash"
	LeastLatency     Balancer = "ewma" // by a moving average of response times
	LeastConnections Balancer = "least_conn"
)

// A Hash says what part of a request picks the endpoint.
type Hash struct {
	On HashOn `json:"on"`
	// Key is empty only with HashConsumer.
	Key string `json:"key,omitempty"`
}

// HashOn says what the key of a [Hash] names.
type HashOn string

// The things to hash on.
const (
	HashVariable  HashOn = "vars"              // an nginx variable, such as "remote_addr" or "arg_id"
	HashVariables HashOn = "vars_combinations" // text with variables, such as "$host$uri"
	HashHeader    HashOn = "header"
	HashCookie    HashOn = "cookie"
	HashConsumer  HashOn = "consumer" // the caller that APISIX has authenticated
)

// A Scheme is the protocol that endpoints speak.
type Scheme string

// The schemes. Health checks use HTTP, HTTPS and TCP.
const (
	HTTP  Scheme = "http"
	HTTPS Scheme = "https"
	GRPC  Scheme = "grpc"
	GRPCS Scheme = "grpcs"
	TCP   Scheme = "tcp"
	TLS   Scheme = "tls"
	UDP   Scheme = "udp"
)

// Encrypted reports whether the scheme runs over TLS.
func (s Scheme) Encrypted() bool { return s == HTTPS || s == GRPCS || s == TLS }

// IsGRPC reports whether the scheme is gRPC, with or without TLS.
func (s Scheme) IsGRPC() bool { return s == GRPC || s == GRPCS }

// Timeouts bound the steps of one try.
type Timeouts struct {
	Connect time.Duration `json:"connect"`
	// Send and Read bound the pause between two writes and between two reads.
	Send time.Duration `json:"send"`
	Read time.Duration `json:"read"`
}

// An ActiveCheck probes each endpoint.
type ActiveCheck struct {
	// Type is HTTP, HTTPS or TCP.
	Type        Scheme        `json:"type"`
	Timeout     time.Duration `json:"timeout,omitempty"`
	Concurrency int           `json:"concurrency,omitempty"`
	// Host is the probe's Host header, and Port replaces the endpoint's own.
	Host string `json:"host,omitempty"`
	Port int32  `json:"port,omitempty"`
	Path string `json:"path,omitempty"`
	// Headers have the form "Name: value".
	Headers []string `json:"headers,omitempty"`
	// SkipVerify accepts any certificate.
	SkipVerify bool      `json:"skipVerify,omitempty"`
	Healthy    Healthy   `json:"healthy,omitzero"`
	Unhealthy  Unhealthy `json:"unhealthy,omitzero"`
}

// A PassiveCheck judges endpoints by their answers to real requests.
type PassiveCheck struct {
	// Type is HTTP, HTTPS or TCP.
	Type      Scheme    `json:"type"`
	Healthy   Healthy   `json:"healthy,omitzero"`
	Unhealthy Unhealthy `json:"unhealthy,omitzero"`
}

// Healthy says when an endpoint comes back.
type Healthy struct {
	// Interval is the time between probes of a healthy endpoint, in whole
	// seconds. It is zero in a passive check.
	Interval  time.Duration `json:"interval,omitempty"`
	Statuses  []int         `json:"statuses,omitempty"`
	Successes int           `json:"successes,omitempty"`
}

// Unhealthy says when an endpoint is taken out: after any of the counts in a row.
type Unhealthy struct {
	// Interval is the time between probes of an unhealthy endpoint, in whole
	// seconds. It is zero in a passive check.
	Interval     time.Duration `json:"interval,omitempty"`
	Statuses     []int         `json:"statuses,omitempty"`
	HTTPFailures int           `json:"httpFailures,omitempty"`
	TCPFailures  int           `json:"tcpFailures,omitempty"`
	Timeouts     int           `json:"timeouts,omitempty"`
}

// PassHost says what Host header an endpoint gets.
type PassHost string

// The choices of Host header.
const (
	HostOfRequest PassHost = "pass"
	HostOfNode    PassHost = "node"    // the endpoint's own address
	HostRewritten PassHost = "rewrite" // [Policy.Host]
)

// A Node is a server outside the cluster.
type Node struct {
	// Host is a DNS name or an IP address.
	Host   string `json:"host"`
	Port   int32  `json:"port"`
	Weight int    `json:"weight"`
}
