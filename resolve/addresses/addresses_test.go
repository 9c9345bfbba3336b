package addresses_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/addresses"
	"github.com/routefeed/routefeed/resolve/class"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// start returns a feed, and a function that gives the addresses of a URL's route.
func start(t *testing.T, opts ...routefeed.Option) (*feedtest.Feed, *feedtest.Recorder, func(url string) string) {
	items := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{addresses.ItemType}})
	f := feedtest.Start(t, append(opts, routefeed.Without("endpoints"), routefeed.Resolve(addresses.New()), routefeed.To(items))...)
	return f, items, func(url string) string {
		item, ok := items.Changes()[addresses.KeyOf(f.Match(url))].New.(*addresses.Item)
		if !ok {
			return "none"
		}
		return fmt.Sprint(item.IPs, item.Hostnames)
	}
}

func TestGateway(t *testing.T) {
	gateway := func(addresses string) string {
		return st.Object("Gateway", "infra/edge", "status: {addresses: ["+addresses+"]}, "+
			"spec: {gatewayClassName: edge, listeners: [{name: http, port: 80, protocol: HTTP}], allowedListeners: {namespaces: {from: Same}}}")
	}
	f, _, of := start(t)
	f.Apply(st.EdgeClass + gateway("") + st.HTTPRoute("infra/web", "{name: edge}", "a.test", "") +
		st.ListenerSet("infra/set", "{name: set, port: 81, protocol: HTTP}") + st.HTTPRoute("infra/other", "{kind: ListenerSet, name: set}", "b.test", ""))
	assert.Equal(t, "none", of("http://a.test/"))

	assert.Equal(t, 1, st.Runs(f, gateway("{value: 192.0.2.10}, {value: 192.0.2.9}, {value: 192.0.2.9}, {value: oops}, "+
		"{type: Hostname, value: LB.Test.}, {type: example.com/pool, value: blue}")), "the Gateway, and none of its routes")
	assert.Equal(t, "[192.0.2.9 192.0.2.10] [lb.test]", of("http://a.test/"))
	assert.Equal(t, of("http://a.test/"), of("http://b.test:81/"), "through a ListenerSet")
	assert.Equal(t, []string{"edge: warning invalid status.addresses"}, st.Findings(f))

	f.Apply(gateway(""))
	assert.Equal(t, "none", of("http://a.test/"))
}

func TestIngress(t *testing.T) {
	ingress := func(class string) string {
		return st.Object("Ingress", "shop/web", "status: {loadBalancer: {ingress: [{ip: '2001:db8::1'}, {hostname: lb.test}]}}, "+
			"spec: {ingressClassName: "+class+", defaultBackend: {service: {name: web, port: {number: 80}}}}")
	}
	f, items, of := start(t, routefeed.Resolve(class.New(class.WithClasses("mine"))))
	f.Apply(ingress("mine"))
	assert.Equal(t, "[2001:db8::1] [lb.test]", of("http://a.test/"))
	f.Apply(ingress("theirs"))
	assert.Empty(t, items.Changes())
}

func TestSeveralResolversOfferOneItem(t *testing.T) {
	claims := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{addresses.ItemType}, AllClaims: true})
	f, _, _ := start(t, routefeed.Resolve(addresses.New(addresses.WithName("dns"))), routefeed.To(claims))
	f.Apply(st.Object("Ingress", "shop/web", "status: {loadBalancer: {ingress: [{hostname: lb.test}]}}, "+
		"spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}"))
	assert.Len(t, claims.Changes(), 1)
}
