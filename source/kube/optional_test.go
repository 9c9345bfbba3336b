package kube_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/kube"
)

// pruner is a remote sink that notes whether it may prune Ingresses, and counts
// the kinds that are forbidden.
type pruner struct {
	namespace           string
	mayPrune, forbidden atomic.Int32
}

func (*pruner) Needs() sink.Needs {
	return sink.Needs{Remote: true, Items: []source.ItemType{sink.ReportItem}}
}

func (p *pruner) Apply(_ context.Context, b *sink.Batch) error {
	if b.Complete {
		p.forbidden.Store(0)
		if b.Covers(source.Ref{Source: b.Sources[0], Group: kinds.Ingress.Kind.Group, Kind: "Ingress", Namespace: p.namespace, Name: "gone"}) {
			p.mayPrune.Add(1)
		}
	}
	for c, report := range sink.Items[*sink.Report](b) {
		switch {
		case c.Origin.Kind != "Resource":
		case report == nil:
			p.forbidden.Add(-1)
		case report.Findings[0].Code == source.CodeForbidden:
			p.forbidden.Add(1)
		}
	}
	return nil
}

func TestForbiddenOptionalKindsAreUnknownUntilGranted(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	c.ApplyIn(t, ns, ingressYAML("web", "optional.example.com", "web")+"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}")
	user := c.User(t)

	configMaps := resolve.NewInput(kinds.Optional(kinds.ConfigMap), func(*corev1.ConfigMap) (bool, bool) { return true, true })
	tell := resolve.New(resolve.Description{Name: "tell", Inputs: []resolve.Dependency{configMaps}}, func(o *resolve.Object) error {
		if _, found := configMaps.Get(o, ns, "web"); configMaps.Withheld(o, ns) {
			o.Routes[0].Targets[0].Name = "unknown"
		} else if !found {
			o.Routes[0].Targets[0].Name = "absent"
		}
		return nil
	})
	remote := &pruner{namespace: ns}
	f := startFeed(t, kube.New(user.Config, kube.WithNamespaces(ns), kube.WithReferenceNamespaces(ns)), routefeed.Bare(), routefeed.To(remote),
		routefeed.Adapt(source.NewAdapter(kinds.Optional(kinds.Ingress), ingress.New().Adapt)), routefeed.Resolve(tell))
	require.Eventually(t, func() bool { return remote.forbidden.Load() == 2 }, patience, tick)
	assert.Empty(t, f.trouble())
	assert.Zero(t, remote.mayPrune.Load())

	read := []string{"list", "watch"}
	user.Grant(t, source.Permission{Group: "networking.k8s.io", Resource: "ingresses", Verbs: read})
	f.await("optional.example.com", "unknown")
	require.Eventually(t, func() bool { return remote.mayPrune.Load() > 0 }, patience, tick)

	f.keepReading("optional.example.com", "unknown", "web")
	user.Grant(t, source.Permission{Resource: "configmaps", Verbs: read})
	f.await("optional.example.com", "web")
	require.Eventually(t, func() bool { return remote.forbidden.Load() == 0 }, patience, tick)
}
