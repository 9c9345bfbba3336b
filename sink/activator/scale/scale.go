// Package scale wakes workloads through the scale subresource, which
// Deployments, StatefulSets and many custom resources have.
package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/routefeed/routefeed/sink/activator"
	"github.com/routefeed/routefeed/source"
)

const subresource = "scale"

// A Scaler is an [activator.Scaler] for one kind of workload. It must be made by [New].
type Scaler struct {
	client   dynamic.Interface
	resource schema.GroupVersionResource
	replicas int32
}

// An Option configures a [Scaler].
type Option func(*Scaler)

// WithResource sets the kind of workload. The default is Deployments.
func WithResource(resource schema.GroupVersionResource) Option {
	return func(s *Scaler) { s.resource = resource }
}

// WithReplicas sets how many replicas a workload wakes with. The default is 1.
func WithReplicas(n int32) Option { return func(s *Scaler) { s.replicas = n } }

// New returns a scaler for the cluster of config. It contacts nothing.
func New(config *rest.Config, opts ...Option) (*Scaler, error) {
	s := &Scaler{resource: schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}, replicas: 1}
	for _, opt := range opts {
		opt(s)
	}
	if s.replicas < 1 {
		return nil, fmt.Errorf("scale: %d replicas wake nothing; use at least 1", s.replicas)
	}
	if config == nil {
		return nil, errors.New("scale: the rest.Config is nil")
	}
	// Requests are waiting, so client-go's 5 a second would be felt.
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = cmp.Or(config.QPS, 100), cmp.Or(config.Burst, 300)
	var err error
	if s.client, err = dynamic.NewForConfig(config); err != nil {
		return nil, fmt.Errorf("scale: %w", err)
	}
	return s, nil
}

// Permissions returns the rights that the scaler needs.
func (s *Scaler) Permissions() []source.Permission {
	return []source.Permission{{Group: s.resource.Group, Resource: s.resource.Resource + "/" + subresource, Verbs: []string{"get", "update"}}}
}

// Wake scales a workload up if it has no replicas, and otherwise writes nothing.
// The write is conditional, so it never undoes an autoscaler's.
func (s *Scaler) Wake(ctx context.Context, w activator.Workload) error {
	workloads := s.client.Resource(s.resource).Namespace(w.Namespace)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		scale, err := workloads.Get(ctx, w.Name, metav1.GetOptions{}, subresource)
		if err != nil {
			return err
		}
		if replicas, _, err := unstructured.NestedInt64(scale.Object, "spec", "replicas"); err != nil || replicas > 0 {
			return err
		}
		if err := unstructured.SetNestedField(scale.Object, int64(s.replicas), "spec", "replicas"); err != nil {
			return err
		}
		_, err = workloads.Update(ctx, scale, metav1.UpdateOptions{FieldManager: "routefeed-activator"}, subresource)
		return err
	})
	if err != nil {
		return fmt.Errorf("scale %s %s/%s: %w", s.resource.GroupResource(), w.Namespace, w.Name, err)
	}
	return nil
}
