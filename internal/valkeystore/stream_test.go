package valkeystore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

func TestAReaderFindsAStreamRouteAndTakesItForNoOther(t *testing.T) {
	publisher, reader := feedtest.Start(t), feedtest.Start(t)
	publisher.Apply(`
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
 spec: {gatewayClassName: edge, listeners: [{name: tls, port: 443, protocol: TLS, tls: {mode: Passthrough}}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: TLSRoute, metadata: {name: db},
 spec: {parentRefs: [{name: edge}], hostnames: [db.test], rules: [{backendRefs: [{name: db, port: 5432}]}]}}`)
	scope := memory.Scope{Namespace: "default", Gateway: "edge", Port: 443}
	want, ok := publisher.Table.LookupStream(scope, source.ProtocolTLS, "db.test")
	require.True(t, ok)

	o := roundTrip(t, want.Origin, want)
	reader.Send(source.Relay(o.Origin, o.Items...))
	got, ok := reader.Table.LookupStream(scope, source.ProtocolTLS, "db.test")
	require.True(t, ok)
	assert.Equal(t, want.Targets, got.Targets)
	assert.Equal(t, "tls://db.test:443", got.String())
	assert.False(t, got.Terminates())
	assert.Nil(t, reader.Match("https://db.test/"))
}
