package routefeed_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	// For a cluster, the source is kube.New(restConfig).
	table := memory.New()
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithPaths("examples/manifests"))), routefeed.To(table))
	if err != nil {
		log.Print(err)
		return
	}
	if err := feed.Start(ctx); err != nil {
		log.Print(err)
		return
	}

	match, ok := table.Lookup(httptest.NewRequest("GET", "http://Shop.Example.com/x/../cart/42", nil))
	fmt.Println(ok, match.Route.Host, match.Path())
	// Output: true shop.example.com /cart/42
}

func TestNewReportsAllErrors(t *testing.T) {
	unnamed := resolve.New(resolve.Description{}, nil)
	_, err := routefeed.New(routefeed.To(nil), routefeed.Without("nope"), routefeed.Resolve(unnamed), routefeed.Adapt(ingress.New(), ingress.New()),
		routefeed.To(memory.New(), routefeed.Named("x")), routefeed.To(memory.New(), routefeed.Named("x")))
	for _, want := range []string{"no source", "a sink is nil", `cannot leave out "nope"`, "needs a name", "has two adapters", `two sinks are named "x"`} {
		assert.ErrorContains(t, err, want)
	}
}

func TestPartsGetTheirPackagesNames(t *testing.T) {
	feed, err := routefeed.New(routefeed.From(manifest.New()), routefeed.To(memory.New()), routefeed.To(memory.New()))
	require.NoError(t, err)
	status := feed.Status()
	assert.Equal(t, []string{"manifest", "memory", "memory-2"}, []string{status.Sources[0].Name, status.Sinks[0].Name, status.Sinks[1].Name})
	assert.Error(t, feed.Wait(), "it was never started")
}

func TestPluginsDecideWhatIsWatched(t *testing.T) {
	watched := func(opts ...routefeed.Option) (plurals []string) {
		feed, err := routefeed.New(append(opts, routefeed.From(feedtest.NewSource()))...)
		require.NoError(t, err)
		for _, w := range feed.Watches() {
			plurals = append(plurals, w.Plural)
		}
		return plurals
	}
	assert.Equal(t, []string{"ingresses"}, watched(routefeed.Bare(), routefeed.Adapt(ingress.New())))
	assert.ElementsMatch(t, []string{"ingresses", "ingressclasses", "services", "endpointslices"}, watched(routefeed.Without("httproute", "grpcroute", "attach", "grant")))
	assert.Equal(t, watched(), watched(routefeed.Adapt(ingress.New()), routefeed.Resolve(class.New())), "one's own take the standard ones' places")
	assert.NotContains(t, watched(), "secrets")
}
