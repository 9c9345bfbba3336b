package service_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink/gateway/service"
	"github.com/routefeed/routefeed/sink/sinktest"
)

func TestContract(t *testing.T) {
	cluster := testcluster.Shared(t)
	cluster.Apply(t, "{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: contract}, spec: {controllerName: example.com/contract}}")
	writertest.Contract(t, cluster, func(t *testing.T, config *rest.Config, ns string) sinktest.Subject {
		cluster.ApplyIn(t, ns, `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
			spec: {gatewayClassName: contract, addresses: [{value: 192.0.2.1}], listeners: [{name: http, port: 80, protocol: HTTP}]}}`)
		w, err := service.New(config, "example.com/contract")
		require.NoError(t, err)
		return sinktest.Subject{Sink: w, Options: []routefeed.Option{routefeed.Bare(), routefeed.Resolve(attach.New(), granting)}, State: func() (lines []string, _ error) {
			var services corev1.ServiceList
			var slices discoveryv1.EndpointSliceList
			require.NoError(t, cluster.Client.List(t.Context(), ns, &services))
			require.NoError(t, cluster.Client.List(t.Context(), ns, &slices))
			for _, s := range services.Items {
				lines = append(lines, fmt.Sprint(s.Name, s.Spec.Ports))
			}
			for _, s := range slices.Items {
				lines = append(lines, fmt.Sprint(s.Name, s.Endpoints[0].Addresses))
			}
			return lines, nil
		}}
	})
}
