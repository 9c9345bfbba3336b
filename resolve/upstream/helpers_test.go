package upstream_test

import (
	"testing"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const cart = `
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: cart}, spec: {clusterIP: 10.96.0.1, ports: [{name: http, port: 80}, {name: grpc, port: 90}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: cart-1, labels: {kubernetes.io/service-name: cart}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
  - {addresses: [10.0.0.1], targetRef: {kind: Pod, name: one}}
  - {addresses: [10.0.0.2], targetRef: {kind: Pod, name: two}}
  - {addresses: [10.0.0.3]}
`

func policy(spec string) string {
	return "\n---\n{apiVersion: apisix.apache.org/v2, kind: ApisixUpstream, metadata: {namespace: shop, name: cart}, spec: " + spec + "}\n"
}

type rig struct {
	*feedtest.Feed
	backends *feedtest.Recorder
}

func start(t *testing.T, opts ...upstream.Option) rig {
	backends := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{source.BackendItem}})
	return rig{feedtest.Start(t, routefeed.Without("class", "attach"), routefeed.Resolve(upstream.New(opts...)), routefeed.To(backends)), backends}
}

// backend takes a name such as "shop/cart:80/v1". It returns nil if there is none.
func (r rig) backend(name string) *source.Backend {
	for _, b := range feedtest.Items[*source.Backend](r.backends) {
		if b.String() == name {
			return b
		}
	}
	return nil
}

func (r rig) policy(name string) reach.Policy { return upstream.Of(r.backend(name)) }

// findings returns each as "severity field".
func (r rig) findings() (all []string) {
	for _, f := range r.Findings() {
		all = append(all, string(f.Severity)+" "+f.Field)
	}
	return all
}
