package command

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/foreign/cluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube/kubeconfig"
)

// addForeign gives a sink that has been loaded from a cluster the objects of other
// projects. They are read as manifests, so that they compare with those in files. It
// returns a doubt for what it could not read.
func (in *input) addForeign(ctx context.Context, to sink.Sink, all *inventory) ([]source.Finding, error) {
	switch {
	case len(in.files) > 0: // their source has sent them
		return nil, nil
	case in.config != "":
		return []source.Finding{{Code: inspect.CodeUnsure, Severity: source.Warning,
			Message: "other projects' policies and routes are not read from " + in.describe() + "; pass -f, or drop --config"}}, nil
	}
	config, err := kubeconfig.Load(in.kubeconfig, in.context)
	if err != nil {
		return nil, err
	}
	export, err := cluster.Read(ctx, config, in.foreignNamespaces(all), all.foreignKinds())
	if err != nil {
		return nil, err
	}
	if len(export.Manifests) > 0 {
		files := *in
		files.files, files.piped, files.kubeconfig, files.context = []string{stdinPath}, bytes.NewReader(export.Manifests), "", ""
		if _, err := files.load(ctx, routefeed.To(foreignSink{to, export.Schemas})); err != nil {
			return nil, err
		}
	}
	if len(export.Unread) == 0 {
		return nil, nil
	}
	return []source.Finding{{Code: inspect.CodeUnsure, Severity: source.Warning, Message: fmt.Sprintf(
		"%s did not list %s, which may bear on requests; check the right to list them", in.describe(), some(export.Unread))}}, nil
}

// foreignNamespaces adds to the selected ones those of the routes' Gateways and Services.
func (in *input) foreignNamespaces(all *inventory) []string {
	set := map[string]bool{}
	for _, namespace := range in.selectedNamespaces() {
		set[namespace] = true
	}
	if len(set) == 0 {
		return []string{metav1.NamespaceAll}
	}
	for _, c := range all.claims {
		if l := c.route.Listener(); l.OfGateway() {
			set[l.Gateway.Namespace], set[l.Parent.Namespace] = true, true
		}
		for t := range foreign.ServicesOf(c.route) {
			set[t.Namespace] = true
		}
	}
	return slices.Sorted(maps.Keys(set))
}

// foreignKinds returns the kinds of the filters and backends that routes name.
func (all *inventory) foreignKinds() map[source.Kind]bool {
	named := map[source.Kind]bool{}
	for _, c := range all.claims {
		for ref := range foreign.NamedBy(c.route) {
			named[ref.GroupKind()] = ref.Group != ""
		}
	}
	return named
}

// A foreignSink hands a sink the foreign objects of another feed.
type foreignSink struct {
	to      sink.Sink
	schemas map[source.Kind]*foreign.Schema
}

func (foreignSink) Needs() sink.Needs { return sink.Needs{Items: []source.ItemType{foreign.Item}} }

func (s foreignSink) Apply(ctx context.Context, b *sink.Batch) error {
	var changes []sink.Change
	for _, change := range b.Changes {
		if set, ok := change.New.(*foreign.Set); ok {
			placeless := &foreign.Set{Source: set.Source, Objects: slices.Clone(set.Objects), Schemas: s.schemas}
			for i := range placeless.Objects {
				placeless.Objects[i].File, placeless.Objects[i].Line = "", 0
			}
			changes = append(changes, sink.Change{Key: change.Key, New: placeless})
		}
	}
	return s.to.Apply(ctx, &sink.Batch{Changes: changes})
}
