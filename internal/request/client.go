package request

import (
	"fmt"
	"net/http"
	"net/netip"
)

// From gives a request its client's IP address, unless that is empty.
func From(r *http.Request, client string) error {
	if client == "" {
		return nil
	}
	address, err := netip.ParseAddr(client)
	if err != nil {
		return fmt.Errorf("%q is no IP address", client)
	}
	r.RemoteAddr = netip.AddrPortFrom(address, 0).String()
	return nil
}
