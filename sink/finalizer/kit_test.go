package finalizer_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/finalizer"
	"github.com/routefeed/routefeed/sink/sinktest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	writertest.Contract(t, cluster, func(t *testing.T, config *rest.Config, ns string) sinktest.Subject {
		cluster.ApplyIn(t, ns, ingress("web", ""))
		f, err := finalizer.New(config)
		require.NoError(t, err)
		return sinktest.Subject{Sink: f, Options: []routefeed.Option{routefeed.Without("httproute", "grpcroute", "attach", "grant", "endpoints")}, State: func() ([]string, error) {
			return testcluster.Get[networkingv1.Ingress](t, cluster, ns, "web").Finalizers, nil
		}}
	})
}
