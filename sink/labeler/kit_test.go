package labeler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/labeler"
	"github.com/routefeed/routefeed/sink/sinktest"
)

func TestContract(t *testing.T) {
	cluster := writertest.WithCRDs(t, crds)
	cluster.Apply(t, environment("contract", "signed"))
	t.Cleanup(func() { cluster.Delete(t, environment("contract", "signed")) })
	writertest.Contract(t, cluster, func(t *testing.T, config *rest.Config, ns string) sinktest.Subject {
		cluster.ApplyIn(t, ns, mapping("contract"))
		t.Cleanup(func() { cluster.DeleteIn(t, ns, mapping("contract")) })
		l, err := labeler.New(config, labeler.Kyma(), labeler.WithNamespaces(ns))
		require.NoError(t, err)
		return sinktest.Subject{Sink: l, Options: []routefeed.Option{routefeed.Bare()}, State: func() ([]string, error) {
			got := testcluster.Get[corev1.Namespace](t, cluster, "", ns)
			return []string{fmt.Sprint(got.Labels["accessLabel"], got.Annotations)}, nil
		}}
	})
}
