package render_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/render"
	"github.com/routefeed/routefeed/sink/sinktest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
)

func TestContract(t *testing.T) {
	cluster := writertest.WithCRDs(t, "../../examples/crds/milvus.yaml")
	writertest.Contract(t, cluster, func(t *testing.T, config *rest.Config, ns string) sinktest.Subject {
		cluster.ApplyIn(t, ns, writertest.File(t, "../../examples/custom-resources/milvus.yaml"))
		r, err := render.New(config, []source.Resource{custom.MilvusResource}, render.WithNamespaces(ns))
		require.NoError(t, err)
		return sinktest.Subject{Sink: r, Options: []routefeed.Option{routefeed.Bare(), routefeed.Adapt(custom.Milvus())}, State: func() (lines []string, err error) {
			var list networkingv1.IngressList
			err = cluster.Client.List(t.Context(), ns, &list)
			for _, ing := range list.Items {
				lines = append(lines, fmt.Sprint(ing.Name, ing.Generation, ing.Labels, &ing.Spec))
			}
			return lines, err
		}}
	})
}
