package gateway_test

import (
	"context"
	"log"
	"net/netip"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

// This serves the Gateways in a folder, each on a loopback address of its own.
func Example() {
	const controller = "example.com/routefeed"
	server, err := gateway.New(memory.New(), netip.MustParsePrefix("127.80.0.0/24"))
	if err != nil {
		log.Fatal(err)
	}
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithPaths("manifests"), manifest.WithWatch())),
		routefeed.Resolve(
			attach.New(attach.WithControllers(controller), attach.WithParameterKinds()),
			class.New(class.WithControllers(controller)),
			backendtls.New(),
			server.Proxy().Resolver(),
		),
		routefeed.To(server),
	)
	if err != nil {
		log.Fatal(err)
	}
	if err := feed.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
