package render

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const jobItem source.ItemType = "render/job"

// A job is a write that is due. It leaves the feed when that sees the outcome.
type job struct {
	Renderer, Source string
	Namespace, Name  string
	Parent           parent
	// Want is nil if the Ingress has to go.
	Want  *networkingv1.Ingress
	Stamp kubewrite.Stamp
	// The resource versions that the job was decided on, or empty for an object
	// that is absent. They make each new decision a change.
	IngressVersion, ParentVersion string
}

func (*job) ItemType() source.ItemType { return jobItem }

func (j *job) ItemID() string {
	return source.JoinID(j.Renderer, j.Source, j.Namespace, j.Name, strconv.FormatBool(j.Want != nil))
}

// lookAgain is when the jobs that are still in the feed are done once more. The
// feed need not ever see a change: an Ingress may come and go while its watch is
// down, and a webhook may refuse one only because of another.
const lookAgain = 30 * time.Second

// Apply implements [sink.Sink].
func (r *Renderer) Apply(ctx context.Context, b *sink.Batch) error {
	for _, k := range r.parents {
		if b.Complete && !r.scope.Serves(b, k.resource.Kind) {
			b.Logger.Error("the server does not serve a kind to render, so its Ingresses stay as they are; check its apiVersion and plural",
				"kind", k.resource.Kind.String(), "plural", k.resource.Plural, "versions", k.resource.Versions)
		}
	}
	var unsure atomic.Bool
	err := r.client.Apply(ctx, b, func(ctx context.Context, c *sink.Change) error {
		j, ok := c.New.(*job)
		if !ok || j.Renderer != r.name() {
			return nil
		}
		var err error
		if j.Want != nil {
			err = r.write(ctx, j)
		} else {
			err = r.remove(ctx, j, b.Logger)
		}
		if !apierrors.IsInvalid(err) {
			unsure.Store(true)
		}
		return err
	})
	if unsure.Load() {
		b.ResyncAfter = lookAgain
	}
	return err
}

func (r *Renderer) write(ctx context.Context, j *job) error {
	live, err := r.liveParent(ctx, j)
	if live == nil || live.GetUID() != j.Want.OwnerReferences[0].UID || live.GetDeletionTimestamp() != nil {
		return err
	}
	exists := false
	origin := &source.Origin{Ref: source.Ref{Namespace: j.Namespace, Name: j.Name}}
	_, err = r.client.Modify(ctx, kinds.Ingress, origin, func(obj source.Object) error {
		exists = true
		ing := obj.(*networkingv1.Ingress)
		current, _ := r.trim(ing)
		if err := current.refusal(j.Name, j.Parent); err != nil {
			return sink.Permanent(err)
		}
		r.merge(ing, j)
		return nil
	})
	if exists || err != nil {
		return err
	}
	ing := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: j.Namespace, Name: j.Name}}
	r.merge(ing, j)
	_, err = r.client.Create(ctx, kinds.Ingress, ing)
	return err
}

// remove deletes an Ingress if its parent is just as the feed has seen it. Kinds
// are watched apart, so even a healthy feed may be behind on one of them.
func (r *Renderer) remove(ctx context.Context, j *job, logger *slog.Logger) error {
	live, err := r.liveParent(ctx, j)
	if err != nil {
		return err
	}
	if live != nil && (live.GetResourceVersion() != j.ParentVersion || slices.Contains(live.GetFinalizers(), metav1.FinalizerOrphanDependents)) {
		return nil
	}
	// In this order, since orphaning changes the Ingress before the parent goes.
	ing, err := r.client.Get(ctx, kinds.Ingress, j.Namespace, j.Name)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil || ing.GetResourceVersion() != j.IngressVersion {
		return err
	}
	if err = r.client.Delete(ctx, kinds.Ingress, j.Namespace, j.Name, string(ing.GetUID())); err == nil {
		logger.Info("deleted an Ingress that its object no longer asks for", "ingress", j.Namespace+"/"+j.Name, "object", j.Parent.String(), "objectExists", live != nil)
	}
	return err
}

// liveParent returns nil if the server says that the object does not exist.
func (r *Renderer) liveParent(ctx context.Context, j *job) (source.Object, error) {
	live, err := r.client.Get(ctx, r.parentKind(j.Parent.Kind).resource, j.Namespace, j.Parent.Name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}
