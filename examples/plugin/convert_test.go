package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

func TestConvertFollowsTheDialect(t *testing.T) {
	r := plugins.Registry()
	require.NoError(t, register(r))
	for annotation, want := range map[string]string{
		"strip-prefix: /api":  "path: {type: ReplacePrefixMatch, replacePrefixMatch: /}",
		"allow-countries: DE": "kind: ReplaceMe, name: allow-countries",
	} {
		in := `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, annotations: {acme.example.com/` + annotation + `}},
 spec: {defaultBackend: {service: {name: shop, port: {number: 80}}}}}`
		var out strings.Builder
		command.Run(t.Context(), r, strings.Fields("convert -f - --dialect acme --gateway-class edge"), command.Streams{In: strings.NewReader(in), Out: &out, Err: t.Output()})
		assert.Contains(t, out.String(), want)
	}
}
