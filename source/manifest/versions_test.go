package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var conversions = map[string]struct{ old, current string }{
	"Ingress default/a": {`
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: a}
spec:
  backend: &b {serviceName: web, servicePort: "80"}
  rules: [{http: {paths: [{backend: *b}, {path: /x, pathType: Exact, backend: {serviceName: web, servicePort: http}}]}}]`, `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a}
spec:
  defaultBackend: &b {service: {name: web, port: {number: 80}}}
  rules: [{http: {paths: [{pathType: ImplementationSpecific, backend: *b}, {path: /x, pathType: Exact, backend: {service: {name: web, port: {name: http}}}}]}}]`},
	"IngressClass a": {
		`{apiVersion: networking.k8s.io/v1beta1, kind: IngressClass, metadata: {name: a}, spec: {controller: c}}`,
		`{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: a}, spec: {controller: c}}`},
	"EndpointSlice default/a": {
		`{apiVersion: discovery.k8s.io/v1beta1, kind: EndpointSlice, metadata: {name: a}, endpoints: [{topology: {topology.kubernetes.io/zone: z, kubernetes.io/hostname: h}}]}`,
		`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, endpoints: [{zone: z, nodeName: h, deprecatedTopology: {kubernetes.io/hostname: h}}]}`},
	"HTTPRoute default/a": {
		`{apiVersion: gateway.networking.k8s.io/v1alpha2, kind: HTTPRoute, metadata: {name: a}, spec: {hostnames: [a.test]}}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: a}, spec: {hostnames: [a.test]}}`},
	"ReferenceGrant default/a": {
		`{apiVersion: gateway.networking.k8s.io/v1alpha2, kind: ReferencePolicy, metadata: {name: a}, spec: {to: [{kind: Service}]}}`,
		`{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: a}, spec: {to: [{kind: Service}]}}`},
	"BackendTLSPolicy default/a": {
		`{apiVersion: gateway.networking.k8s.io/v1alpha2, kind: BackendTLSPolicy, metadata: {name: a}, spec: {targetRef: {name: s}, tls: {caCertRefs: [{name: c}]}}}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, metadata: {name: a}, spec: {targetRefs: [{name: s}], validation: {caCertificateRefs: [{name: c}]}}}`},
}

func TestRetiredVersionsAreConverted(t *testing.T) {
	for name, c := range conversions {
		t.Run(name, func(t *testing.T) {
			old, current := run(t, inText(c.old)).puts[name], run(t, inText(c.current)).puts[name]
			require.NotNil(t, current.Object)
			assert.Empty(t, current.Findings)
			assert.Equal(t, current.Object, old.Object)
			require.Len(t, old.Findings, 1)
			assert.EqualValues(t, "deprecated note", string(old.Findings[0].Code)+" "+string(old.Findings[0].Severity))
		})
	}
}

func TestPluginsGetTheTypesThatTheyAskFor(t *testing.T) {
	r := run(t, inText(`
--- {apiVersion: example.com/v1, kind: Widget, metadata: {name: w, labels: {v: 1.10}}, spec: {size: 3}}
--- {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {whatever: 1}}
--- {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: "80", targetPort: "8080"}, {port: 81, targetPort: on}]}}
`))
	assert.Equal(t, "v1", r.puts["Widget default/w"].Version)
	assert.Equal(t, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "spec": map[string]any{"size": int64(3)},
		"metadata": map[string]any{"name": "w", "namespace": "default", "labels": map[string]any{"v": "1.10"}},
	}}, r.puts["Widget default/w"].Object)
	assert.Equal(t, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "p", Namespace: "default"}}, r.puts["Pod default/p"].Object)
	assert.Equal(t, []corev1.ServicePort{
		{Port: 80, Protocol: "TCP", TargetPort: intstr.FromInt32(8080)}, {Port: 81, Protocol: "TCP", TargetPort: intstr.FromString("on")},
	}, r.puts["Service default/s"].Object.(*corev1.Service).Spec.Ports)
	assert.NotContains(t, r.findings(), "invalid")
}
