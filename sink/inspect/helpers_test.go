package inspect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source/manifest"
)

// load reads objects as partial files, in the nginx dialect if they have its annotations.
func load(t *testing.T, objects ...string) *inspect.Inspector {
	text, in := strings.Join(objects, "\n---\n"), inspect.New()
	options := []routefeed.Option{routefeed.To(in), routefeed.From(manifest.New(manifest.WithReader("routes.yaml", strings.NewReader(text)), manifest.WithPartial()))}
	if strings.Contains(text, "nginx.ingress") {
		options = append(options, routefeed.Resolve(nginx.New()))
	}
	feedtest.Run(t, options...)
	return in
}

const (
	plainListener  = "{name: http, protocol: HTTP, port: 80}"
	secureListener = "{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: cert}]}}"
	toWeb          = "backendRefs: [{name: web, port: 80}]"
	webBackend     = "{service: {name: web, port: {number: 80}}}"
)

func gateway(name string, listeners ...string) string {
	return fmt.Sprintf("apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: %s}\nspec: {gatewayClassName: any, listeners: [%s]}", name, strings.Join(listeners, ", "))
}

// httpRoute is attached to the Gateway edge. Each rule lacks its braces.
func httpRoute(name, host string, rules ...string) string {
	return fmt.Sprintf("apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: %s}\nspec: {parentRefs: [{name: edge}], hostnames: [%q], rules: [{%s}]}", name, host, strings.Join(rules, "}, {"))
}

func ingress(name, host, path, more string) string {
	return fmt.Sprintf("apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: %s}\nspec: {rules: [{host: %q, http: {paths: [{path: %q, pathType: Prefix, backend: %s}]}}], %s}", name, host, path, webBackend, more)
}

func onPath(pathType, path, rest string) string {
	return fmt.Sprintf("matches: [{path: {type: %s, value: %q}}], %s", pathType, path, rest)
}

func diff(t *testing.T, old, now *inspect.Inspector, options inspect.DiffOptions) inspect.Comparison {
	c, err := inspect.Diff(t.Context(), old, now, options)
	require.NoError(t, err)
	return c
}
