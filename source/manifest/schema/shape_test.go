package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/source/kinds"
)

func TestAnAcceptedShapeHidesNoFault(t *testing.T) {
	route := func(host, path, service string) func() map[string]any {
		var object map[string]any
		require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil,
			"spec: {hostnames: [%q], rules: [{matches: [{path: {value: %q}}], backendRefs: [{kind: Backend, group: a.test, name: %q}]}]}", host, path, service), &object))
		return func() map[string]any { return object }
	}
	c := GatewayAPI()
	require.Equal(t, shapeOf(route("a.test", "/a", "web")()), shapeOf(route("b-1.example.com", "/b/c_d/", "api")()))
	require.Empty(t, c.Check(kinds.HTTPRoute.Kind, "v1", route("a.test", "/a", "web")))
	for _, texts := range [][3]string{
		{"A.test", "/a", "web"}, {"a-.test", "/a", "web"}, {strings.Repeat("a", 254), "/a", "web"},
		{"a.test", "/a//b", "web"}, {"a.test", "/a/..", "web"}, {"a.test", "a", "web"}, {"a.test", "/a", ""},
	} {
		for range 2 {
			assert.NotEmpty(t, c.Check(kinds.HTTPRoute.Kind, "v1", route(texts[0], texts[1], texts[2])), texts)
		}
	}
}
