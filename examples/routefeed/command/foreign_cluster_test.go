package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

// Only its schema tells that a Door aims at routes.
const doorCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: doors.edge-kit.example.com}
spec:
  group: edge-kit.example.com
  scope: Namespaced
  names: {plural: doors, kind: Door}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              targetRefs: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              methods: {type: array, items: {type: string}, default: [GET, POST]}
              jwt: {type: object, properties: {issuer: {type: string}, optional: {type: boolean, default: false}}}
`

func TestAClusterComparesWithItsFiles(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	cluster.Apply(t, doorCRD)
	t.Cleanup(func() { cluster.RemoveCRD(t, "doors.edge-kit.example.com") })
	door := func(spec string) string {
		return objectOf("edge-kit.example.com/v1", "Door", "staff", "targetRefs: [{kind: HTTPRoute, name: app}], "+spec)
	}
	site := strings.NewReplacer("GatewayClass, metadata: {name: edge}", "GatewayClass, metadata: {name: "+ns+"}",
		"gatewayClassName: edge", "addresses: [{value: 192.0.2.1}], gatewayClassName: "+ns).Replace(annotatedSite("")) +
		objectOf("v1", "Service", "web", "ports: [{port: 80}], selector: {app: blue}")
	files := site + door("jwt: {issuer: a}")
	cluster.ApplyIn(t, ns, strings.ReplaceAll(files, "--- ", "---\n"))

	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, cluster.Config()))
	against := func(text string) string {
		got := invokeWith(t, text, "diff", "-n", ns, "context:", "-")
		return got.stdout + got.stderr
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) { // the server publishes a schema a moment after its kind
		assert.Equal(c, "Both route alike.\n", against(files))
	}, time.Minute, 200*time.Millisecond)
	assert.Equal(t, "Both route alike.\n", against(site+door("jwt: {issuer: a, optional: false}, methods: [GET, POST]")))
	assert.Contains(t, against(site+door("jwt: {issuer: a}, methods: [GET]")), "access: GET http://a.test/")
	assert.Contains(t, against(site+door("jwt: {issuer: a, optional: true}")), "access: GET http://a.test/")
	assert.Contains(t, against(site), "access: GET http://a.test/")
	assert.Contains(t, against(strings.Replace(files, "blue", "green", 1)), "spec.selector")

	var rights []source.Permission
	for _, group := range []string{"", "networking.k8s.io", "discovery.k8s.io", "gateway.networking.k8s.io"} {
		rights = append(rights, source.Permission{Group: group, Resource: "*", Verbs: []string{"list", "watch"}})
	}
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, cluster.User(t, rights...).Config))
	blind := against(site)
	assert.Regexp(t, `unsure: the cluster.* did not list .*doors\.edge-kit`, blind)
	assert.NotContains(t, blind, "alike")
}
