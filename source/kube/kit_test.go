package kube_test

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/sourcetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Shared(t)
	sourcetest.Run(t, func(t *testing.T) sourcetest.Subject {
		namespace, relay := cluster.Namespace(t), testcluster.NewRelay(t, cluster.Config())
		return sourcetest.Subject{
			Source: kube.New(relay.Config, kube.WithNamespaces(namespace)),
			Put: func(ing *networkingv1.Ingress) error {
				ing.Namespace = namespace
				if err := cluster.Client.Create(t.Context(), ing.DeepCopy()); !apierrors.IsAlreadyExists(err) {
					return err
				}
				return cluster.Client.Update(t.Context(), ing)
			},
			Delete: func(ing *networkingv1.Ingress) error {
				ing.Namespace = namespace
				return cluster.Client.Delete(t.Context(), ing)
			},
			SetDown: func(down bool) {
				if down {
					relay.Cut()
				} else {
					relay.Restore()
				}
			},
		}
	})
}
