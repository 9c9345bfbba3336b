package inspect_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/inspect"
)

func TestAHostThatNamespacesShareIsNoted(t *testing.T) {
	in := inspect.New()
	f := feedtest.Start(t, routefeed.Without("endpoints"), routefeed.To(in))
	for i, namespace := range []string{"shop", "shop", "guest"} {
		f.Apply(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i%[1]d, namespace: %[2]s, creationTimestamp: "200%[1]d-01-01T00:00:00Z"},
 spec: {rules: [{host: a.test, http: {paths: [{path: /%[1]d, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`, i, namespace))
	}
	findings, err := in.Check(t.Context())
	require.NoError(t, err)
	require.Len(t, findings, 1)
	assert.Equal(t, inspect.CodeSharedHost, findings[0].Code)
	assert.Contains(t, findings[0].String(), "Ingress guest/i2: spec.rules[0].http.paths[0]: the host a.test is shared with Ingress shop/i0")
}
