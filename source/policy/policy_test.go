package policy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

func TestNetworksAreTheUnionOfTheirRanges(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	address := func() netip.Addr {
		if last := byte(r.IntN(64)); r.IntN(2) == 0 {
			return netip.AddrFrom4([4]byte{10, 0, 0, last})
		}
		return netip.AddrFrom16([16]byte{0x20, 15: byte(r.IntN(64))})
	}
	for range 500 {
		var ranges []netip.Prefix
		for range r.IntN(6) {
			a := address()
			ranges = append(ranges, netip.PrefixFrom(a, a.BitLen()-r.IntN(6)))
		}
		set := policy.NetworksOf(ranges...)
		for range 20 {
			a := address()
			assert.Equal(t, slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(a) }), set.Contains(a), "%s in %s", a, ranges)
		}
		slices.Reverse(ranges)
		assert.Equal(t, set, policy.NetworksOf(ranges...), "equal sets are spelled alike")
	}
}

func TestAnUnknownClientIsNotJudged(t *testing.T) {
	_, known := policy.Addresses{Deny: policy.NetworksOf(netip.MustParsePrefix("10.0.0.0/8"))}.Judge(&source.Request{})
	assert.False(t, known)
}

func TestTemplates(t *testing.T) {
	route := &source.IngressValues{Path: "/(a.*)/b", PathType: source.PathRegexp, Decoded: true}
	r := &source.Request{
		Scheme: "https", Host: "Shop.Test:8443", Path: "/a%20a/b", Sent: "/x/../a%20a/b", Query: "q=$host",
		Header: http.Header{"X-User": {"$uri"}, "Cookie": {"a=1", "b=2; c=3"}},
	}
	for template, want := range map[policy.Template]string{
		"$scheme://$host:${server_port}x": "https://shop.test:8443x",
		"$request_uri":                    "/a%20a/b?q=$host",
		"$http_x_user $arg_q $cookie_c":   "$uri $host 3",
		"/$10":                            "/a%20a0",
		policy.Literal("$1 $$ $"):         "$1 $$ $",
	} {
		assert.NoError(t, template.Validate())
		assert.Equal(t, want, template.Expand(route, r))
	}
	for _, bad := range []policy.Template{"$nothing", "a$", "${}", "a\nb"} {
		assert.Error(t, bad.Validate(), bad)
	}
}

func TestAURLShowsNoKey(t *testing.T) {
	assert.Equal(t, "login at https://login.test/check", policy.External{URL: "https://ann:pw@login.test/check?key=1"}.String())
	assert.Equal(t, "affinity by the cookie id, kept for 9 s, Secure", policy.Session{Name: "id", Path: "/", MaxAge: 9, Secure: true}.String())
}

func ExampleAddresses() {
	office, _ := policy.ParseNetworks("192.0.2.0/24", "2001:db8::1")
	guard := policy.AddressList.Filter(source.Extension{Kind: "Example"}, policy.Addresses{Allow: office})
	status, _ := guard.Policy.Judge(&source.Request{Client: netip.MustParseAddr("203.0.113.9")})
	fmt.Println(guard.Policy.Text, status)
	// Output: allow only 192.0.2.0/24, 2001:db8::1/128 403
}
