package policy

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/source"
)

// Networks is a set of addresses. In JSON it is a list of ranges and single
// addresses. The zero value is empty.
type Networks struct {
	// ranges are sorted and do not overlap, so that equal sets are spelled alike.
	ranges []netip.Prefix
}

// ParseNetworks reads ranges such as "10.0.0.0/8", and single addresses.
func ParseNetworks(texts ...string) (Networks, error) {
	var all []netip.Prefix
	for _, text := range texts {
		network, err := source.ParseNetwork(strings.TrimSpace(text))
		if err != nil {
			return Networks{}, err
		}
		all = append(all, network)
	}
	return NetworksOf(all...), nil
}

// NetworksOf returns the union of the ranges.
func NetworksOf(ranges ...netip.Prefix) (n Networks) {
	const mappedBits = 96 // of ::ffff:0:0, which clients never come from
	ranges = slices.Clone(ranges)
	for i, r := range ranges {
		if r.Addr().Is4In6() && r.Bits() >= mappedBits {
			r = netip.PrefixFrom(r.Addr().Unmap(), r.Bits()-mappedBits)
		}
		ranges[i] = r.Masked()
	}
	slices.SortFunc(ranges, netip.Prefix.Compare)
	for _, r := range ranges {
		if last := len(n.ranges) - 1; r.IsValid() && (last < 0 || !n.ranges[last].Overlaps(r)) {
			n.ranges = append(n.ranges, r)
		}
	}
	return n
}

// Ranges returns the sorted ranges, which the caller must not change.
func (n Networks) Ranges() []netip.Prefix { return n.ranges }

// IsZero reports whether the set is empty.
func (n Networks) IsZero() bool { return len(n.ranges) == 0 }

// Contains reports whether the address is in the set, in logarithmic time.
func (n Networks) Contains(a netip.Addr) bool {
	a = a.Unmap().WithZone("")
	i, found := slices.BinarySearchFunc(n.ranges, a, func(r netip.Prefix, a netip.Addr) int { return r.Addr().Compare(a) })
	return found || i > 0 && n.ranges[i-1].Contains(a)
}

// String lists the first few ranges.
func (n Networks) String() string { return few.List(listed, n.ranges) }

// MarshalJSON encodes a list of ranges.
func (n Networks) MarshalJSON() ([]byte, error) { return json.Marshal(n.ranges) }

// UnmarshalJSON is [ParseNetworks] for a list. It refuses an empty one, which
// could be meant as nobody or as no limit.
func (n *Networks) UnmarshalJSON(data []byte) (err error) {
	var texts []string
	if err = json.Unmarshal(data, &texts); err != nil {
		return err
	}
	if err = check(texts == nil || len(texts) > 0, "a list of addresses is empty", "add a range, or leave the list out"); err == nil {
		*n, err = ParseNetworks(texts...)
	}
	return err
}
