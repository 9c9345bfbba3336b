package valkeystore

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source"
)

func TestARecordGrowsWithItsHosts(t *testing.T) {
	origin := &source.Origin{Ref: source.Ref{Kind: "Ingress", Name: "a"}}
	const hosts = 2000
	var each []source.TLS
	one := []source.TLS{{Secret: "all"}}
	for i := range hosts {
		host := fmt.Sprintf("h%d.test", i)
		each, one[0].Hosts = append(each, source.TLS{Hosts: []string{host}, Secret: fmt.Sprint("s", i)}), append(one[0].Hosts, host)
	}
	for _, list := range [][]source.TLS{each, one} {
		var routes []source.Item
		for i := range hosts + 1 { // the last has no certificate
			routes = append(routes, &source.IngressValues{Origin: origin, Host: fmt.Sprintf("h%d.test", i), TLS: list})
			routes = append(routes, &source.IngressValues{Origin: origin, Path: fmt.Sprint("/", i), TLS: list})
		}
		data := recordOf(t, origin, routes...)
		t.Log(len(data), "bytes")
		assert.Less(t, len(data), 400*len(routes))

		o, err := standardTypes(t).Decode(Field(origin.Ref), data)
		require.NoError(t, err)
		require.Len(t, o.Items, len(routes))
		var released struct {
			Items struct{ Route []source.IngressValues }
		}
		require.NoError(t, json.Unmarshal(data, &released))
		for i, item := range o.Items {
			route, old := item.(*source.IngressValues), &released.Items.Route[i]
			require.Len(t, route.TLS, len(list))
			require.Empty(t, route.Filters)
			if route.Host == "" {
				require.True(t, old.Guarded() || len(old.TLS) == len(list), "the first release has the list, or refuses")
				continue
			}
			want, secure := route.Certificate()
			got, oldSecure := old.Certificate()
			require.Equal(t, []any{want.Secret, secure, false}, []any{got.Secret, oldSecure, old.Guarded()})
		}
	}
}

func TestAPatchCostsWhatHasChanged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pod := func() source.Endpoint {
		ip := netip.AddrFrom4([4]byte{10, byte(random.Uint32()), byte(random.Uint32()), byte(random.Uint32())})
		return source.Endpoint{Address: netip.AddrPortFrom(ip, 8080), Ready: true, Pod: fmt.Sprint("wéb-},{", random.Uint64())}
	}
	var pods []source.Endpoint
	for range 5000 {
		pods = append(pods, pod())
	}
	record := func() []byte {
		slices.SortFunc(pods, func(a, b source.Endpoint) int { return a.Address.Compare(b.Address) })
		return recordOf(t, &source.Origin{}, &source.Backend{Endpoints: pods})
	}
	old := record()
	for _, changed := range []int{1, 1, 2, 100} {
		for range changed {
			pods[random.IntN(len(pods))] = pod()
		}
		next := record()
		patch := Diff(old, next)
		t.Log(changed, "pods:", len(patch), "of", len(next), "bytes")
		assert.Less(t, len(patch), 200+400*changed)
		got, err := Patch(old, patch)
		require.NoError(t, err)
		require.Equal(t, next, got)
		for _, other := range [][]byte{nil, next} {
			_, err = Patch(other, patch)
			require.Error(t, err)
		}
		old = next
	}
}

// Never edit the sample.
func TestFrozenListsAndPatchesAreRead(t *testing.T) {
	text, err := os.ReadFile("testdata/large-v1.json")
	require.NoError(t, err)
	var sample struct{ Head, Record, Patch json.RawMessage }
	require.NoError(t, json.Unmarshal(text, &sample))
	head, err := parseHead(sample.Head)
	require.NoError(t, err)
	assert.Equal(t, "P/1", head.Before())
	assert.Equal(t, source.Scope{Input: "east.test"}.With(source.LimitSelector, "team=a"), head.Scopes["east"])

	record, err := Patch(sample.Record, sample.Patch)
	require.NoError(t, err)
	o, err := standardTypes(t).Decode(Field(source.Ref{Source: "east", Kind: "Ingress", Name: "a"}), record)
	require.NoError(t, err)
	list := []source.TLS{{Hosts: []string{"a.test"}, Secret: "a"}, {Hosts: []string{"b.test"}, Secret: "b"}}
	assert.Equal(t, []source.Item{
		&source.IngressValues{Origin: o.Origin, Host: "a.test", Path: "/new", TLS: list}, &source.IngressValues{Origin: o.Origin, Path: "/", TLS: list},
	}, o.Items)
}
