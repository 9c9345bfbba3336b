package policystatus_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/endpoints"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink/policystatus"
	"github.com/routefeed/routefeed/sink/sinktest"
)

func TestContract(t *testing.T) {
	cluster := writertest.WithCRDs(t, "../../examples/crds/apisixupstream.yaml")
	writertest.Contract(t, cluster, func(t *testing.T, config *rest.Config, ns string) sinktest.Subject {
		cluster.ApplyIn(t, ns, service+"\n---\n"+policy("{retries: 1}"))
		options := []routefeed.Option{routefeed.Bare(), routefeed.Resolve(endpoints.New(), upstream.New())}
		writer, err := policystatus.New(config)
		require.NoError(t, err)
		return sinktest.Subject{Sink: writer, Options: options, State: func() (lines []string, _ error) {
			obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apisix.apache.org/v2", "kind": "ApisixUpstream"}}
			require.NoError(t, cluster.Client.Get(t.Context(), ns, "cart", obj))
			conditions, _, err := unstructured.NestedSlice(obj.Object, "status", "conditions")
			for _, c := range conditions {
				lines = append(lines, fmt.Sprint(c.(map[string]any)["reason"]))
			}
			return lines, err
		}}
	})
}
