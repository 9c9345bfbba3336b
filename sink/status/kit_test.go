package status_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/sinktest"
	"github.com/routefeed/routefeed/sink/status"
)

func TestContract(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	cluster.Apply(t, class("contract", "example.com/contract"))
	writertest.Contract(t, cluster, func(t *testing.T, config *rest.Config, ns string) sinktest.Subject {
		cluster.ApplyIn(t, ns, gateway("edge", "contract")+"\n---\n"+route("web", "{name: edge}", "missing"))
		s, err := status.New(config, "example.com/contract")
		require.NoError(t, err)
		return sinktest.Subject{Sink: s, State: func() (lines []string, _ error) {
			got := testcluster.Get[gatewayv1.HTTPRoute](t, cluster, ns, "web")
			for _, p := range got.Status.Parents {
				lines = append(lines, fmt.Sprint(p.ParentRef.Name, brief(got, p.Conditions)))
			}
			return lines, nil
		}}
	})
}
