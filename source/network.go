package source

import (
	"fmt"
	"net/netip"
)

// ParseNetwork reads a range in CIDR form, or a single address.
func ParseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("%q is neither an IP address nor a range such as 10.0.0.0/8", text)
	}
	return network, nil
}
