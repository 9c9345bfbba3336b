package upstream

import "github.com/routefeed/routefeed/source/reach"

// These types are an ApisixUpstream's spec as it is written. The feed fetches
// policies unstructured and decodes each by itself, so that a value of the wrong
// type costs one setting and not the whole list. Durations stay text until they
// are checked.

type spec struct {
	settingsSpec
	IngressClassName  string       `json:"ingressClassName"`
	PortLevelSettings []portSpec   `json:"portLevelSettings"`
	Subsets           []subsetSpec `json:"subsets"`
	ExternalNodes     []nodeSpec   `json:"externalNodes"`
}

type settingsSpec struct {
	LoadBalancer *balancerSpec `json:"loadbalancer"`
	Scheme       reach.Scheme  `json:"scheme"`
	Retries      *int          `json:"retries"`
	Timeout      *timeoutSpec  `json:"timeout"`
	HealthCheck  struct {
		Active  *activeSpec  `json:"active"`
		Passive *passiveSpec `json:"passive"`
	} `json:"healthCheck"`
	PassHost     reach.PassHost `json:"passHost"`
	UpstreamHost string         `json:"upstreamHost"`
	TLSSecret    any            `json:"tlsSecret"`
	Discovery    any            `json:"discovery"`
}

type portSpec struct {
	Port int32 `json:"port"`
	settingsSpec
}

type balancerSpec struct {
	Type   reach.Balancer `json:"type"`
	HashOn reach.HashOn   `json:"hashOn"`
	Key    string         `json:"key"`
}

type timeoutSpec struct {
	Connect string `json:"connect"`
	Send    string `json:"send"`
	Read    string `json:"read"`
}

type activeSpec struct {
	Type           reach.Scheme `json:"type"`
	Timeout        string       `json:"timeout"`
	Concurrency    int          `json:"concurrency"`
	Host           string       `json:"host"`
	Port           int32        `json:"port"`
	HTTPPath       string       `json:"httpPath"`
	StrictTLS      *bool        `json:"strictTLS"`
	RequestHeaders []string     `json:"requestHeaders"`
	Healthy        *struct {
		healthySpec
		Interval string `json:"interval"`
	} `json:"healthy"`
	Unhealthy *struct {
		unhealthySpec
		Interval string `json:"interval"`
	} `json:"unhealthy"`
}

type passiveSpec struct {
	Type      reach.Scheme  `json:"type"`
	Healthy   healthySpec   `json:"healthy"`
	Unhealthy unhealthySpec `json:"unhealthy"`
}

type healthySpec struct {
	HTTPCodes []int `json:"httpCodes"`
	Successes int   `json:"successes"`
}

type unhealthySpec struct {
	HTTPCodes    []int `json:"httpCodes"`
	HTTPFailures int   `json:"httpFailures"`
	TCPFailures  int   `json:"tcpFailures"`
	Timeouts     int   `json:"timeouts"`
	Timeout      int   `json:"timeout"` // the same, in the CRD of 2.x
}

type subsetSpec struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

type nodeSpec struct {
	Type   string `json:"type"`
	Name   string `json:"name"`
	Weight *int   `json:"weight"`
	Port   int32  `json:"port"`
}
