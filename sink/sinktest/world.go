package sinktest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A world is a state of the feed.
type world struct {
	stage stage
	// partial leaves out the second source, and held holds the objects of the app "blog".
	partial, held bool
}

type stage int

const (
	nothing stage = iota
	earlier
	later
)

// The worlds that sinks end up in. From first to second, the app "shop" stays,
// "blog" changes, "wiki" leaves its host to a rival, "news" is new, and "mail"
// of the second source goes.
var empty, first, second = world{stage: nothing}, world{stage: earlier}, world{stage: later}

// manifests returns the objects of each source.
func (w world) manifests(extra [2]string) (main, other string) {
	switch w.stage {
	case earlier:
		return platform("main", 1) + app("main", "shop", 1) + app("main", "blog", 1) + app("main", "wiki", 1) + rival + extra[0],
			platform("other", 2) + app("other", "chat", 1) + app("other", "mail", 1)
	case later:
		return platform("main", 3) + app("main", "shop", 1) + app("main", "blog", 2) + app("main", "news", 1) + rival + extra[1],
			platform("other", 2) + app("other", "chat", 1)
	default:
		return "", ""
	}
}

func platform(name string, address int) string {
	return fmt.Sprintf(`
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: %[1]s}, spec: {controller: example.com/sinktest}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: %[1]s}, spec: {controllerName: example.com/sinktest}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %[1]s}
spec: {gatewayClassName: %[1]s, listeners: [{name: http, port: 18080, protocol: HTTP}, {name: tls, port: 18443, protocol: TLS, tls: {mode: Passthrough}}]}
status: {addresses: [{value: 127.0.1.%[2]d}]}
---
`, name, address)
}

func app(platform, name string, version int) string {
	return fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %[2]s, creationTimestamp: "2020-01-01T00:00:00Z", labels: {version: v%[3]d}}
spec:
  ingressClassName: %[1]s
  rules:
  - host: %[2]s.ingress.test
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: %[2]s-v%[3]d, port: {number: 80}}}}
      - {path: /v%[3]d, pathType: Exact, backend: {service: {name: %[2]s, port: {number: 80}}}}
status: {loadBalancer: {ingress: [{ip: 127.0.2.%[3]d}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %[2]s}
spec:
  parentRefs: [{name: %[1]s}]
  hostnames: [%[2]s.gateway.test]
  rules: [{backendRefs: [{name: %[2]s-v%[3]d, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: %[2]s}
spec:
  parentRefs: [{name: %[1]s}]
  hostnames: [%[2]s.tls.test]
  rules: [{backendRefs: [{name: %[2]s-v%[3]d, port: 80}]}]
---
{apiVersion: v1, kind: Service, metadata: {name: %[2]s-v%[3]d}, spec: {ports: [{name: http, port: 80}, {name: dns, port: 80, protocol: UDP}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[2]s}, spec: {ports: [{name: http, port: 80}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[2]s, labels: {kubernetes.io/service-name: %[2]s}}
addressType: IPv4
ports: [{name: http, port: 18081}]
endpoints: [{addresses: [127.0.3.%[3]d]}]
---
`, platform, name, version)
}

const rival = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: rival, creationTimestamp: "2021-01-01T00:00:00Z"}
spec:
  ingressClassName: main
  rules: [{host: wiki.ingress.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}}]
status: {loadBalancer: {ingress: [{ip: 127.0.2.9}]}}
---
`

var holdBlog = resolve.New(resolve.Description{Name: "sinktest", Subjects: []source.Resource{kinds.Metadata(kinds.Service)}}, func(o *resolve.Object) error {
	o.Hold = o.Hold || strings.HasPrefix(o.Origin.Name, "blog")
	return nil
})

// options returns those of a feed in that world, without its sink.
func (r *rig) options(w world) []routefeed.Option {
	opts := append([]routefeed.Option{routefeed.WithLogger(slog.New(slog.DiscardHandler))}, r.Options...)
	if resolver, ok := r.Sink.(resolve.Resolver); ok {
		opts = append(opts, routefeed.Resolve(resolver))
	}
	if w.held {
		opts = append(opts, routefeed.Resolve(holdBlog))
	}
	if r.Source != nil {
		return append(opts, routefeed.From(r.Source))
	}
	main, other := w.manifests(r.Manifests)
	opts = append(opts, routefeed.From(samples{r, main}, routefeed.Named("main")))
	if !w.partial {
		opts = append(opts, routefeed.From(samples{r, other}, routefeed.Named("other")))
	}
	return opts
}

// samples is the source of a manifest's objects.
type samples struct {
	rig       *rig
	manifests string
}

func (s samples) Run(_ context.Context, stream *source.Stream) error {
	puts, err := contract.Samples(s.rig.t, stream.Watches, s.manifests)
	if err == nil {
		stream.Send(append(puts, source.Complete(source.Kind{}))...)
	}
	return err
}

// snapshot returns the complete batch that a feed sends the sink in that world.
func (r *rig) snapshot(w world) (*sink.Batch, error) {
	if b := r.snapshots[w]; b != nil {
		return b, nil
	}
	ctx, stop := context.WithTimeout(r.t.Context(), feedtest.Patience)
	defer stop()
	c := &camera{needs: r.needs, done: stop}
	c.needs.LeaderOnly = false
	feed, err := routefeed.New(append(r.options(w), routefeed.To(c))...)
	if err != nil {
		return nil, fmt.Errorf("build a feed: %w", err)
	}
	if err := feed.Run(ctx); c.batch == nil {
		return nil, fmt.Errorf("run a feed: %w", errors.Join(err, ctx.Err()))
	}
	c.batch.Whole = c.batch.Whole && !w.partial // the source is down, not gone
	r.snapshots[w] = c.batch
	return c.batch, nil
}

// A camera is a sink that keeps its first batch.
type camera struct {
	needs sink.Needs
	batch *sink.Batch
	done  func()
}

func (c *camera) Needs() sink.Needs { return c.needs }

func (c *camera) Apply(_ context.Context, b *sink.Batch) error {
	c.batch = clone(b)
	slices.SortFunc(c.batch.Changes, byKey)
	c.done()
	return nil
}

func byKey(a, b sink.Change) int { return strings.Compare(a.Key.String(), b.Key.String()) }

// clone returns a copy that shares only the items.
func clone(b *sink.Batch) *sink.Batch {
	c := *b
	c.Changes, c.Sources, c.Held = slices.Clone(b.Changes), slices.Clone(b.Sources), maps.Clone(b.Held)
	return &c
}
