// Package service gives each Gateway a Service, and so a name in the cluster's
// DNS and an address that stays when the Gateway's own changes.
//
// The Service of the Gateway "edge" is "edge-gateway", in the same namespace. It
// has the listeners' ports and no selector; an EndpointSlice leads to the
// Gateway's IP addresses. Both bear the labels and annotations of the Gateway's
// spec.infrastructure, and are deleted with it.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Feature is the feature of the Gateway API that a [Writer] adds.
const Feature = "GatewayInfrastructure"

// A Writer is both a resolver and a leader-only sink. Add it as a sink to a feed
// of one cluster, with a gateway.Server to say where the Gateways are.
type Writer struct {
	controller string
	client     *kubewrite.Client
}

// New returns a writer for the Gateways whose class has a controller name. It
// contacts nothing.
func New(config *rest.Config, controller string) (*Writer, error) {
	if controller == "" {
		return nil, errors.New("the controller name is empty")
	}
	w := &Writer{controller, kubewrite.New(config, "routefeed-gateway-service")}
	return w, nil
}

// An edit is a write that is due. There is none at rest.
type edit struct {
	resource        *source.Resource
	namespace, name string
	// want is nil to delete the object, and seen is nil if there is none.
	want source.Object
	seen *observed
}

const editItem source.ItemType = "gateway-service"

func (*edit) ItemType() source.ItemType { return editItem }
func (e *edit) ItemID() string          { return source.JoinID(e.resource.Plural, e.namespace, e.name) }

// Needs implements [sink.Needer].
func (*Writer) Needs() sink.Needs {
	needs := sink.Needs{Items: []source.ItemType{editItem}, LeaderOnly: true, Remote: true}
	for _, r := range []source.Resource{kinds.Service, kinds.EndpointSlice} {
		needs.Permissions = append(needs.Permissions, source.Permission{Group: r.Kind.Group, Resource: r.Plural, Verbs: []string{"get", "create", "patch", "delete"}})
	}
	return needs
}

// Apply implements [sink.Sink].
func (w *Writer) Apply(ctx context.Context, b *sink.Batch) error {
	return w.client.Apply(ctx, b, func(ctx context.Context, c *sink.Change) error {
		e, due := c.New.(*edit)
		switch {
		case !due:
			return nil
		case e.want == nil:
			err := w.client.Delete(ctx, *e.resource, e.namespace, e.name, e.seen.uid)
			if err == nil {
				b.Logger.Info("deleted what a Gateway no longer needs", "kind", e.resource.Kind.Kind, "object", e.namespace+"/"+e.name)
			}
			return err
		}
		return w.write(ctx, e)
	})
}

func (w *Writer) write(ctx context.Context, e *edit) error {
	// The feed may lag, and an apply would take over whatever has the name.
	switch stored, err := w.client.Get(ctx, *e.resource, e.namespace, e.name); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return err
	case stored.GetAnnotations()[ownerMark] != w.controller:
		return fmt.Errorf("%s %s/%s belongs to somebody else", e.resource.Kind.Kind, e.namespace, e.name)
	}
	patch, err := json.Marshal(e.want)
	if err != nil {
		return err
	}
	_, err = w.client.Patch(ctx, *e.resource, e.namespace, e.name, types.ApplyPatchType, patch)
	return err
}
