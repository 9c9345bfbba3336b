// Package controller says what the main Gateway controllers do where the Gateway
// API leaves them a choice. docs/reference/controllers.md names each row's source.
package controller

import (
	"slices"
	"strings"
)

// A Controller is one row of the table.
type Controller struct {
	Product  string
	Patterns PatternRank
	// Unanchored is true if a pattern may match any part of the path.
	Unanchored bool
	// SharesHostnames is true if HTTPRoutes and GRPCRoutes may overlap on a listener.
	SharesHostnames bool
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

// own is routefeed's row. Its controller's name is the user's choice, and usually says so.
var own = Controller{Product: "routefeed", Patterns: AsWritten}

var table = map[string]Controller{
	"gateway.envoyproxy.io/gatewayclass-controller": {Product: "Envoy Gateway", Patterns: BeforePrefix, SharesHostnames: true, Groups: []string{"gateway.envoyproxy.io", "aigateway.envoyproxy.io"}},
	"istio.io/gateway-controller":                   {Product: "Istio", Patterns: AfterPrefix, SharesHostnames: true, Groups: []string{"networking.istio.io"}},
	"io.cilium/gateway-controller":                  {Product: "Cilium", Patterns: BeforePrefix, SharesHostnames: true},
	"projectcontour.io/gateway-controller":          {Product: "Contour", Patterns: BeforePrefix},
	"traefik.io/gateway-controller":                 {Product: "Traefik", Patterns: AmongPrefixes, Unanchored: true, Groups: []string{"traefik.io"}},
}

// Named returns the row of a controllerName, or the zero row.
func Named(name string) Controller {
	if strings.Contains(name, own.Product) {
		return own
	}
	return table[name]
}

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
	case name != "":
		return true
	}
	for _, c := range table {
		if slices.Contains(c.Groups, group) {
			return true
		}
	}
	return false
}
