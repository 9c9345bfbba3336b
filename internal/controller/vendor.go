package controller

import (
	"cmp"
	"regexp"

	"github.com/routefeed/routefeed/source"
)

var vendorName = regexp.MustCompile(`nginx|traefik|kong|haproxy|apisix|envoy|istio|contour|cilium|kgateway|\balb\b|\bgce\b`)

// VendorIn finds a proxy's name in that of a class, a controller or an API group, or returns "".
func VendorIn(name string) string { return vendorName.FindString(name) }

// Vendor returns the proxy behind an entry, which may be nil, or "".
func Vendor(e *source.Entry) string {
	if e == nil {
		return ""
	}
	return VendorIn(cmp.Or(e.Controller, e.Class))
}
