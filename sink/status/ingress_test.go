package status_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/status"
)

func ingressClass(name, controller string) string {
	return object("networking.k8s.io/v1", "IngressClass", name, "controller: "+controller)
}

func ingress(name, class, host string) string {
	return object("networking.k8s.io/v1", "Ingress", name, "ingressClassName: "+class+", rules: [{host: "+host+
		", http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}]}}]")
}

func (w *world) awaitAddresses(name string, want ...string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		var got []string
		for _, a := range testcluster.Get[networkingv1.Ingress](c, w.cluster, w.ns, name).Status.LoadBalancer.Ingress {
			got = append(got, cmp.Or(a.IP, "name "+a.Hostname))
		}
		assert.Equal(c, want, got)
	})
}

func TestIngressAddresses(t *testing.T) {
	w := newWorld(t)
	const sameAddresses = "\nstatus: {loadBalancer: {ingress: [{ip: '2001:db8::1'}, {hostname: lb.example.com}]}}"
	w.apply(ingressClass("$NS", w.controller), ingressClass("$NS-other", "example.org/x"), ingress("ours", "$NS", "a.test"),
		ingress("named", "plain", "b.test"), ingress("theirs", "$NS-other", "c.test")+sameAddresses)
	s := setup{status: []status.Option{status.WithIngressAddresses("lb.example.com", "2001:DB8:0::1"), status.WithIngressClasses("plain")}}
	r := w.start(s)
	want := []string{"2001:db8::1", "name lb.example.com"}
	w.awaitAddresses("ours", want...)
	w.awaitAddresses("named", want...)

	w.apply(ingress("ours", "$NS-other", "a.test"))
	w.awaitAddresses("ours")
	r.assertAtRest(s, &networkingv1.Ingress{}, "theirs")
	w.awaitAddresses("theirs", want...)
}

func TestIngressAddressesFromAService(t *testing.T) {
	w := newWorld(t)
	w.apply(ingressClass("$NS", w.controller), ingress("shop", "$NS", "a.test")+"\nstatus: {loadBalancer: {ingress: [{ip: 192.0.2.9}]}}")
	r := w.start(setup{status: []status.Option{status.WithIngressService(w.ns, "lb")}})
	r.settle(&networkingv1.Ingress{}, "shop")
	w.awaitAddresses("shop", "192.0.2.9") // unknown is not empty

	for _, ip := range []string{"192.0.2.1", "192.0.2.2"} {
		w.apply(object("v1", "Service", "lb", "type: LoadBalancer, ports: [{port: 80}]") + "\nstatus: {loadBalancer: {ingress: [{ip: " + ip + "}]}}")
		w.awaitAddresses("shop", ip)
	}
}

func TestIngressThatLosesAConflictGetsAnEvent(t *testing.T) {
	w := newWorld(t)
	w.apply(ingressClass("$NS", w.controller), ingress("first", "$NS", "a.test"), ingress("second", "$NS", "a.test"), ingress("theirs", "unknown", "a.test"))
	r := w.start(setup{})
	event := w.awaitEvents("second", "Warning Conflicted x1")[0]
	assert.Contains(t, event.Message, "also claimed by Ingress "+w.ns+"/first")
	assert.Equal(t, testcluster.Get[networkingv1.Ingress](t, w.cluster, w.ns, "second").UID, event.InvolvedObject.UID)

	r.assertAtRest(setup{}, &networkingv1.Ingress{}, "second")
	w.delete(ingress("first", "$NS", "a.test"))
	w.awaitEvents("second", "Warning Conflicted x1", "Normal Resolved x1")
	w.awaitEvents("first")
	w.awaitEvents("theirs")
}
