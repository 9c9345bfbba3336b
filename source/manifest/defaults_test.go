package manifest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.Experimental)) }

// defaultable leaves out what a server fills in.
const defaultable = `
--- {apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: YQ==, b: Yg==}, stringData: {b: plain}}
--- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: a, port: 80}, {name: b, port: 81, targetPort: b}]}}
--- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [192.0.2.1]}]}
--- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: a}, spec: {controller: a.test/a, parameters: {kind: A, name: a}}}
--- {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: bare}, spec: {}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: a}
spec:
  gatewayClassName: a
  addresses: [{value: 192.0.2.1}]
  allowedListeners: {}
  listeners:
  - {name: a, port: 80, protocol: HTTP, allowedRoutes: {kinds: [{kind: HTTPRoute}]}}
  - {name: b, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: a}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: a}
spec:
  parentRefs: [{name: a}]
  rules:
  - {matches: [], filters: [{type: RequestRedirect, requestRedirect: {}}]}
  - matches: [{}, {path: {value: /a}, headers: [{name: a, value: b}], queryParams: [{name: a, value: b}]}]
    sessionPersistence: {cookieConfig: {}}
    filters: [{type: CORS, cors: {}}]
    backendRefs:
    - name: a
      port: 80
      filters: [{type: RequestMirror, requestMirror: {backendRef: {name: b, port: 80}, fraction: {numerator: 1}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: a}
spec:
  rules: [{}, {matches: [{method: {service: a}, headers: [{name: a, value: b}]}], backendRefs: [{name: a, port: 80}]}]
`

func TestDefaultsAreThoseOfTheServer(t *testing.T) {
	assert.Equal(t, 8, compareWithServer(t, defaultable))
}

func TestGatewayAPIExamplesLoad(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	require.NoError(t, err)
	examples, compared := os.DirFS(filepath.Join(strings.TrimSpace(string(module)), "examples")), 0
	require.NoError(t, fs.WalkDir(examples, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !hasManifestExtension(name) {
			return err
		}
		text, err := fs.ReadFile(examples, name)
		t.Run(name, func(t *testing.T) {
			assert.NotRegexp(t, ` (invalid|skipped) `, run(t, WithFS(examples, name)).findings())
			compared += compareWithServer(t, string(text))
		})
		return err
	}))
	if !testing.Short() {
		assert.Greater(t, compared, 90)
	}
}

// compareWithServer checks that each watched object of a text is delivered as an
// API server would store it, and returns how many there are.
func compareWithServer(t *testing.T, text string) (count int) {
	cluster := testcluster.Shared(t)
	documents, err := yamlfile.Documents("in", []byte(text))
	require.NoError(t, err)
	events := map[int]source.Event{}
	for _, e := range run(t, inText(text)).puts {
		events[e.Line] = e
	}
	for _, document := range documents {
		e := events[document.Line]
		if e.Object == nil || e.Ref.Kind == "Namespace" {
			continue
		}
		var stored unstructured.Unstructured
		require.Empty(t, yamlfile.Decode(document, &stored.Object))
		if e.Ref.Namespace != "" {
			stored.SetNamespace("default")
		}
		require.NoError(t, cluster.Client.Create(t.Context(), &stored, client.DryRunAll))
		// The round trip through the Go type spells empty values alike.
		typed := newReader(New(), nil, allWatches).byKind[e.Ref.GroupKind()].New()
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, typed))
		assert.Equal(t, written(t, typed), written(t, e.Object), e.Ref.String())
		count++
	}
	return count
}

// written returns an object without what depends on the cluster that holds it.
func written(t *testing.T, object source.Object) map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(t, err)
	for _, path := range strings.Fields("apiVersion kind metadata status spec.clusterIP spec.clusterIPs spec.ipFamilies spec.ipFamilyPolicy spec.internalTrafficPolicy") {
		unstructured.RemoveNestedField(fields, strings.Split(path, ".")...)
	}
	return fields
}
