package leader

import (
	"context"
	"log/slog"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/source"
)

var leases = source.Resource{
	Kind: source.Kind{Group: coordinationv1.GroupName, Kind: "Lease"}, Plural: "leases", Versions: []string{"v1"},
	Object: &coordinationv1.Lease{}, List: &coordinationv1.LeaseList{},
}

// A candidate is one campaign's view of the Lease.
type candidate struct {
	*Elector
	client *kubewrite.Client
	self   string
	logger *slog.Logger

	// seen is the last record, and seenAt when it first appeared. Expiry counts
	// from there, so the replicas' clocks need not agree.
	seen    coordinationv1.LeaseSpec
	seenAt  time.Time
	failing bool
}

func holder(spec coordinationv1.LeaseSpec) string { return ptr.Deref(spec.HolderIdentity, "") }

// hold wins or renews the Lease by a deadline. False without an error means
// that another replica holds it.
func (c *candidate) hold(ctx context.Context, deadline time.Time) (bool, error) {
	attempt, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	held, err := c.try(attempt)
	switch {
	case ctx.Err() != nil, apierrors.IsConflict(err), apierrors.IsAlreadyExists(err): // the next try will tell
	case err != nil && !c.failing:
		c.failing = true
		c.logger.Error("cannot use the Lease; trying again", "error", err)
	case err == nil && c.failing:
		c.failing = false
		c.logger.Info("the Lease can be used again")
	}
	return held, err
}

func (c *candidate) try(ctx context.Context) (bool, error) {
	lease, err := c.read(ctx)
	write := c.update
	switch {
	case apierrors.IsNotFound(err):
		// Deleting the Lease does not end a term, so the last record still counts.
		lease, write = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: c.name}}, c.create
	case err != nil:
		return false, err
	default:
		c.see(lease.Spec)
	}
	lasts := time.Duration(ptr.Deref(c.seen.LeaseDurationSeconds, 0)) * time.Second
	if h := holder(c.seen); h != "" && h != c.self && time.Since(c.seenAt) < lasts {
		return false, nil
	}

	spec, now := &lease.Spec, new(metav1.NowMicro())
	if holder(*spec) != c.self {
		spec.AcquireTime, spec.LeaseTransitions = now, new(ptr.Deref(spec.LeaseTransitions, -1)+1)
	}
	spec.HolderIdentity, spec.RenewTime, spec.LeaseDurationSeconds = &c.self, now, new(int32(c.duration/time.Second))
	if err := write(ctx, lease); err != nil {
		return false, err
	}
	c.see(*spec)
	return true, nil
}

func (c *candidate) see(spec coordinationv1.LeaseSpec) {
	if equality.Semantic.DeepEqual(spec, c.seen) {
		return
	}
	if h := holder(spec); h != holder(c.seen) && h != "" && h != c.self {
		c.logger.Info("another replica leads", "leader", h)
	}
	c.seen, c.seenAt = spec, time.Now()
}

// release spares the next leader the wait, if the Lease is still this one's.
func (c *candidate) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.duration-c.patience())
	defer cancel()
	for {
		lease, err := c.read(ctx)
		if err == nil && holder(lease.Spec) == c.self {
			lease.Spec.HolderIdentity = nil
			err = c.update(ctx, lease)
		}
		if apierrors.IsConflict(err) {
			continue // as with a renewal that was still under way
		}
		if err != nil {
			c.logger.Warn("cannot give up the Lease, so it must run out", "error", err)
		}
		return
	}
}

func (c *candidate) read(ctx context.Context) (*coordinationv1.Lease, error) {
	obj, err := c.client.Get(ctx, leases, c.namespace, c.name)
	lease, _ := obj.(*coordinationv1.Lease)
	return lease, err
}

func (c *candidate) create(ctx context.Context, lease *coordinationv1.Lease) error {
	_, err := c.client.Create(ctx, leases, lease)
	return err
}

func (c *candidate) update(ctx context.Context, lease *coordinationv1.Lease) error {
	_, err := c.client.Update(ctx, leases, lease)
	return err
}
