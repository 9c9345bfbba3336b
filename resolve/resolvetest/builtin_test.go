package resolvetest_test

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/addresses"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/resolve/certificates"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/resolve/endpoints"
	"github.com/routefeed/routefeed/resolve/grant"
	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/resolve/labels"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/resolve/resolvetest"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink/finalizer"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/gateway/service"
	"github.com/routefeed/routefeed/sink/labeler"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/policystatus"
	"github.com/routefeed/routefeed/sink/render"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
)

func samples(t *testing.T, names string) (manifests string) {
	for name := range strings.FieldsSeq(names) {
		text, err := os.ReadFile("testdata/" + name + ".yaml")
		require.NoError(t, err)
		manifests += "---\n" + string(text)
	}
	return manifests
}

func TestBuiltInResolvers(t *testing.T) {
	server := func() resolve.Resolver {
		s, err := gateway.New(memory.New(), netip.MustParsePrefix("127.0.0.0/24"))
		require.NoError(t, err)
		return s
	}
	for _, c := range []struct {
		samples string
		create  func() resolve.Resolver
	}{
		{"ingress", func() resolve.Resolver { return class.New() }},
		{"ingress", func() resolve.Resolver { return group.New() }},
		{"ingress", func() resolve.Resolver { return nginx.New() }},
		{"ingress", func() resolve.Resolver { return labels.Nuclio() }},
		{"gateway", func() resolve.Resolver { return attach.New() }},
		{"gateway", grant.New},
		{"gateway ingress", certificates.New},
		{"gateway ingress", func() resolve.Resolver { return addresses.New() }},
		{"gateway ingress", server},
		{"gateway backends", func() resolve.Resolver { return backendtls.New() }},
		{"ingress backends", func() resolve.Resolver { return endpoints.New() }},
		{"backends", func() resolve.Resolver { return upstream.New(upstream.WithSubsets()) }},
	} {
		t.Run(c.create().Describe().Name, func(t *testing.T) {
			resolvetest.Run(t, resolvetest.Subject{New: c.create, Manifests: samples(t, c.samples)})
		})
	}
}

// The resolver of a writer contacts nothing, so it needs no cluster.
func TestResolversOfWriters(t *testing.T) {
	const controller = "example.com/edge"
	server, err := gateway.New(memory.New(), netip.MustParsePrefix("127.0.0.0/24"))
	require.NoError(t, err)
	for name, c := range map[string]struct {
		samples string
		create  func() (resolve.Resolver, error)
		option  routefeed.Option
	}{
		"status": {"gateway ingress", func() (resolve.Resolver, error) {
			return status.New(nil, controller, status.WithGateways(), status.WithIngressClasses("nginx"), status.WithIngressAddresses("192.0.2.9"))
		}, routefeed.Resolve()},
		"finalizer":    {"ingress", func() (resolve.Resolver, error) { return finalizer.New(nil) }, routefeed.Resolve()},
		"service":      {"gateway", func() (resolve.Resolver, error) { return service.New(nil, controller) }, routefeed.Resolve(server)},
		"policystatus": {"backends", func() (resolve.Resolver, error) { return policystatus.New(nil) }, routefeed.Resolve(upstream.New())},
		"labeler":      {"custom", func() (resolve.Resolver, error) { return labeler.New(nil, labeler.Kyma()) }, routefeed.Bare()},
		"render": {"custom", func() (resolve.Resolver, error) {
			return render.New(nil, []source.Resource{custom.MilvusResource})
		}, routefeed.Adapt(custom.Milvus())},
	} {
		t.Run(name, func(t *testing.T) {
			resolvetest.Run(t, resolvetest.Subject{Manifests: samples(t, c.samples), Options: []routefeed.Option{c.option}, New: func() resolve.Resolver {
				r, err := c.create()
				require.NoError(t, err)
				return r
			}})
		})
	}
}
