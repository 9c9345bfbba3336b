// Package controller says what the main Gateway controllers do where the Gateway
// API leaves them a choice. docs/reference/controllers.md names each row's source.
package controller

import (
	"cmp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// A Controller is one row of the table.
type Controller struct {
	Product   string
	Patterns  PatternRank
	Anchors   Anchors
	Hostnames Sharing
	// Groups are those of its own kinds of filter and backend.
	Groups []string
}

// A PatternRank is where regular expressions stand among prefixes. Exact paths
// always come first.
type PatternRank int

// The ranks. All but the first two put the longer of two patterns first.
const (
	Unknown       PatternRank = iota
	AsWritten                 // before prefixes, and otherwise by the usual precedence
	BeforePrefix              // before all prefixes
	AfterPrefix               // after all prefixes
	AmongPrefixes             // by length, with the prefix / last
)

// Anchors say which ends of a path a pattern has to reach.
type Anchors int

// The anchors.
const (
	BothEnds Anchors = iota
	AtStart
	Nowhere
)

// A Sharing says what becomes of an HTTPRoute and a GRPCRoute with one hostname on a listener.
type Sharing int

// The ways to share.
const (
	NotKnown Sharing = iota
	OlderServed
	BothServed
)

// own is routefeed's row. Its controller's name is the user's choice, and usually says so.
var own = Controller{Product: "routefeed", Patterns: AsWritten, Hostnames: OlderServed}

// delegates is the group of a backend that is itself a route.
const delegates = "gateway.networking.k8s.io"

// cloudGroups have the backends and filters of the clouds' controllers, whose classes are in no files.
var cloudGroups = []string{"net.gke.io", "networking.gke.io", "application-networking.k8s.aws", "gateway.k8s.aws"}

var table = map[string]Controller{
	"gateway.envoyproxy.io/gatewayclass-controller": {Product: "Envoy Gateway", Patterns: BeforePrefix, Hostnames: BothServed, Groups: []string{"gateway.envoyproxy.io", "aigateway.envoyproxy.io"}},
	"istio.io/gateway-controller":                   {Product: "Istio", Patterns: AfterPrefix, Hostnames: BothServed, Groups: []string{"networking.istio.io"}},
	"io.cilium/gateway-controller":                  {Product: "Cilium", Patterns: BeforePrefix, Hostnames: BothServed},
	"projectcontour.io/gateway-controller":          {Product: "Contour", Patterns: BeforePrefix, Hostnames: BothServed},
	"traefik.io/gateway-controller":                 {Product: "Traefik", Patterns: AmongPrefixes, Anchors: Nowhere, Hostnames: OlderServed, Groups: []string{"traefik.io"}},
	"kgateway.dev/kgateway":                         {Product: "kgateway", Patterns: AsWritten, Hostnames: BothServed, Groups: []string{"gateway.kgateway.dev", delegates}},
	"gateway.nginx.org/nginx-gateway-controller":    {Product: "NGINX Gateway Fabric", Patterns: BeforePrefix, Anchors: AtStart, Hostnames: BothServed, Groups: []string{"gateway.nginx.org"}},
	"konghq.com/kic-gateway-controller":             {Product: "Kong", Patterns: BeforePrefix, Anchors: AtStart, Hostnames: BothServed, Groups: []string{"configuration.konghq.com"}},
}

// Named returns the row of a controllerName, or the zero row.
func Named(name string) Controller {
	if strings.Contains(name, own.Product) {
		return own
	}
	return table[name]
}

// installed has the classes that a controller makes by itself, and that files therefore lack.
var installed = map[string]string{
	"istio": "istio.io/gateway-controller", "cilium": "io.cilium/gateway-controller",
	"traefik": "traefik.io/gateway-controller", "kgateway": "kgateway.dev/kgateway",
}

// NameOf returns the controllerName behind a Gateway's entry, or "" if that is not known.
func NameOf(entry *source.Entry) string { return cmp.Or(entry.Controller, installed[entry.Class]) }

// MayDefine reports whether a filter or a backend of an API group can be valid
// for a controller, whose name is empty if the files lack its class.
func MayDefine(name, group string) bool {
	c := Named(name)
	switch {
	case c.Product == own.Product || !strings.Contains(group, "."):
		return false
	case strings.HasSuffix(group, ".x-k8s.io"), group == "inference.networking.k8s.io": // any may take these up
		return true
	case c.Product != "":
		return slices.Contains(c.Groups, group)
	case name != "", slices.Contains(cloudGroups, group):
		return true
	}
	for _, c := range table {
		if slices.Contains(c.Groups, group) && group != delegates {
			return true
		}
	}
	return false
}
