package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink/gateway/service"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/kube"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

// granting gives each Gateway the addresses that it asks for.
var granting = resolve.New(resolve.Description{Name: "granting", Stage: resolve.StageCheck, Subjects: []source.Resource{kinds.Gateway}},
	func(o *resolve.Object) error {
		if g, ok := attach.GatewayFact.Get(o.Facts); ok {
			var p attach.Programming
			for _, a := range g.Addresses {
				p.Addresses = append(p.Addresses, a.Value)
			}
			attach.ProgrammingFact.Set(&o.Facts, p)
		}
		return nil
	})

// A rig has a namespace, and a class and a controller that are named after it.
type rig struct {
	*writertest.Process
	t       *testing.T
	cluster *testcluster.Cluster
	ns      string
}

func newRig(t *testing.T) *rig {
	cluster := testcluster.Shared(t)
	r := &rig{t: t, cluster: cluster, ns: cluster.Namespace(t)}
	r.apply("{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: $NS}, spec: {controllerName: example.com/$NS}}")
	r.Process = writertest.New(t, cluster, func(config *rest.Config) []routefeed.Option {
		writer, err := service.New(config, "example.com/"+r.ns)
		require.NoError(t, err)
		return []routefeed.Option{routefeed.Resolve(granting), routefeed.To(writer)}
	}, kube.WithNamespaces(r.ns), kube.WithReferenceNamespaces(r.ns))
	return r
}

func (r *rig) apply(text string) { r.cluster.ApplyIn(r.t, r.ns, strings.ReplaceAll(text, "$NS", r.ns)) }

func (r *rig) gateway(class, spec string) {
	r.apply(fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, spec: {
  gatewayClassName: %s, listeners: [{name: web, protocol: HTTP, port: 80}], %s}}`, class, spec))
}

// has waits until the namespace has just these Services and slices, each as its
// name, its label "team", its ports and its addresses.
func (r *rig) has(want ...string) {
	r.t.Helper()
	writertest.Eventually(r.t, func(c *assert.CollectT) {
		var services corev1.ServiceList
		var slices discoveryv1.EndpointSliceList
		require.NoError(c, r.cluster.Client.List(r.t.Context(), r.ns, &services))
		require.NoError(c, r.cluster.Client.List(r.t.Context(), r.ns, &slices))
		var got []string
		for _, s := range services.Items {
			line := s.Name + " team=" + s.Labels["team"]
			for _, p := range s.Spec.Ports {
				line += fmt.Sprint(" ", p.Port)
			}
			got = append(got, line)
		}
		for _, s := range slices.Items {
			line := s.Name + " team=" + s.Labels["team"]
			for _, p := range s.Ports {
				line += fmt.Sprint(" ", *p.Port)
			}
			for _, e := range s.Endpoints {
				line += " " + e.Addresses[0]
			}
			got = append(got, line)
		}
		assert.ElementsMatch(c, want, got)
	})
}

func TestTheServiceFollowsItsGateway(t *testing.T) {
	r := newRig(t)
	r.gateway("$NS", "addresses: [{value: 192.0.2.1}], infrastructure: {labels: {team: red}, annotations: {note: hello}}")
	r.Start()
	r.has("edge-gateway team=red 80", "edge-gateway-ipv4 team=red 80 192.0.2.1")
	s := testcluster.Get[corev1.Service](t, r.cluster, r.ns, "edge-gateway")
	assert.Equal(t, "edge", s.Labels["gateway.networking.k8s.io/gateway-name"])
	assert.Equal(t, "hello", s.Annotations["note"])
	assert.Equal(t, "Gateway", s.OwnerReferences[0].Kind)

	r.gateway("$NS", "addresses: [{value: '2001:db8::1'}], allowedListeners: {namespaces: {from: Same}}")
	r.apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: ListenerSet, metadata: {name: more},
  spec: {parentRef: {name: edge}, listeners: [{name: alt, protocol: HTTP, port: 8080}]}}`)
	want := []string{"edge-gateway team= 80 8080", "edge-gateway-ipv6 team= 80 8080 2001:db8::1"}
	r.has(want...)
	require.NoError(t, r.cluster.Client.Delete(t.Context(), s))
	r.has(want...)

	r.Stop()
	r.Writes()
	r.Start()
	r.Wrote()

	r.gateway("another", "")
	r.has()
}

func TestASlipInTheClassesDeletesNoService(t *testing.T) {
	r := newRig(t)
	r.gateway("$NS", "addresses: [{value: 192.0.2.1}]")
	r.Start()
	r.has("edge-gateway team= 80", "edge-gateway-ipv4 team= 80 192.0.2.1")
	r.Stop()
	r.Writes()
	r.StartFrom(kube.New(r.cluster.Config(), kube.WithNamespaces(r.ns), kube.WithReferenceNamespaces(r.ns)), routefeed.Resolve(attach.New(attach.WithClasses("egde"))))
	r.Findings("held: Gateway", "not-attached: Gateway")
	r.Wrote()
}

func TestOnlyWhatBearsTheMarkIsChanged(t *testing.T) {
	r := newRig(t)
	const existing = "{apiVersion: v1, kind: Service, metadata: {name: edge-gateway, annotations: {%s}}, spec: {ports: [{name: own, port: 99}]}}"
	r.apply(fmt.Sprintf(existing, ""))
	r.gateway("$NS", "addresses: [{value: 192.0.2.1}]")
	r.Start()
	r.Findings("Service " + r.ns + "/edge-gateway belongs to somebody else")
	r.Wrote()

	r.apply(fmt.Sprintf(existing, "routefeed/gateway-service-v1: example.com/$NS")) // the frozen form of the mark
	r.has("edge-gateway team= 99 80", "edge-gateway-ipv4 team= 80 192.0.2.1")

	r.gateway("$NS", "addresses: [{value: 127.0.0.1}]")
	r.Findings("Service edge-gateway leads nowhere")
	r.has("edge-gateway team= 99 80")
}

func TestEveryGatewayNameGivesAServiceName(t *testing.T) {
	names := map[string]bool{}
	for _, gateway := range []string{"edge", "edge.example.com", "1st", strings.Repeat("a", 60), strings.Repeat("a", 61)} {
		name := service.Name(gateway)
		assert.Empty(t, validation.IsDNS1035Label(name), gateway)
		assert.False(t, names[name], gateway)
		names[name] = true
	}
}
