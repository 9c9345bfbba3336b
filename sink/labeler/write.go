package labeler

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

const editItem source.ItemType = "labeler/edit"

// An edit is a write that is due. It leaves the feed when that sees the outcome.
type edit struct {
	Labeler, Source string
	// Version is the resource version of the Namespace that the edit is for.
	Namespace, UID, Version string
	// OldLabel is the key that the mark names, which may be an earlier rule's.
	OldLabel string
	// Old is what the marked mapping gives now. New is zero to remove the label.
	Old, New offer
}

func (*edit) ItemType() source.ItemType { return editItem }
func (e *edit) ItemID() string          { return source.JoinID(e.Labeler, e.Source, e.Namespace) }

// Apply implements [sink.Sink].
func (l *Labeler) Apply(ctx context.Context, b *sink.Batch) error {
	if err := l.checkKinds(b); err != nil {
		return err
	}
	return l.client.Apply(ctx, b, func(ctx context.Context, c *sink.Change) error {
		e, ok := c.New.(*edit)
		if !ok || e.Labeler != l.name() {
			return nil
		}
		for _, seen := range slices.Compact([]offer{e.Old, e.New}) {
			if err := l.confirm(ctx, e.Namespace, seen); err != nil {
				return err
			}
		}
		return l.patch(ctx, e, b.Logger)
	})
}

// checkKinds fails while the server lacks one of the rule's kinds, which is then
// unknown rather than without objects.
func (l *Labeler) checkKinds(b *sink.Batch) error {
	for _, r := range []source.Resource{l.rule.Mapping, l.rule.Resource} {
		if l.scope.Serves(b, r.Kind) {
			continue
		}
		advice := "check the apiVersion and the plural, or install the CRD"
		if l.stamp == "" {
			advice += "; later releases of Kyma have Application and ApplicationMapping, which are the preset kyma-applications"
		}
		return fmt.Errorf("no label is set or removed, since the server does not serve %s.%s in %s; %s", r.Plural, r.Kind.Group, strings.Join(r.Versions, " or "), advice)
	}
	return nil
}

// confirm asks the server whether a mapping gives what the feed has seen. Kinds
// are watched apart, so even a healthy feed may be behind on one of them.
func (l *Labeler) confirm(ctx context.Context, namespace string, seen offer) error {
	if seen.Mapping == "" {
		return nil
	}
	value, err := l.liveValue(ctx, namespace, seen.Mapping)
	if err == nil && value != seen.Value {
		err = fmt.Errorf("the feed has yet to see that %s %s/%s gives %q", l.rule.Mapping.Kind.Kind, namespace, seen.Mapping, value)
	}
	return err
}

func (l *Labeler) liveValue(ctx context.Context, namespace, name string) (string, error) {
	obj, err := l.get(ctx, l.rule.Mapping, namespace, name)
	if obj == nil {
		return "", err
	}
	m, _ := l.trimMapping(obj)
	if m.resource.value == "" {
		return "", nil
	}
	if obj, err = l.get(ctx, l.rule.Resource, "", m.resource.value); obj == nil {
		return "", err
	}
	r, _ := l.trimResource(obj)
	return r.value, nil
}

// get returns nil for an object that counts as deleted.
func (l *Labeler) get(ctx context.Context, r source.Resource, namespace, name string) (*unstructured.Unstructured, error) {
	obj, err := l.client.Get(ctx, r, namespace, name)
	switch {
	case apierrors.IsNotFound(err) || err == nil && obj.GetDeletionTimestamp() != nil:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return source.As[*unstructured.Unstructured](obj)
}

func (l *Labeler) patch(ctx context.Context, e *edit, logger *slog.Logger) error {
	labels, annotations := map[string]*string{}, map[string]*string{markPrefix + l.owner: nil}
	if e.OldLabel != "" {
		labels[e.OldLabel] = nil
	}
	if e.New.Value != "" {
		text, _ := json.Marshal(mark{l.rule.Label, e.New.Mapping, l.stamp}) // cannot fail
		labels[l.rule.Label], annotations[markPrefix+l.owner] = &e.New.Value, new(string(text))
	}
	origin := &source.Origin{Ref: source.Ref{Name: e.Namespace}, UID: e.UID}
	wrote, err := l.client.PatchMetadata(ctx, namespaceKind, origin, e.Version, map[string]any{"labels": labels, "annotations": annotations})
	if wrote && e.OldLabel != "" && labels[e.OldLabel] == nil {
		logger.Info("removed a label that no mapping gives any more", "namespace", e.Namespace, "label", e.OldLabel, "mapping", e.Old.Mapping)
	}
	return err
}
