package command

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube/kubeconfig"
)

// addForeign gives the inspector of a cluster the objects of other projects. They are
// read as manifests, so that they compare with those in files. It returns a doubt for
// what it could not read.
func (in *input) addForeign(ctx context.Context, to *inspect.Inspector, all *inventory, side string) ([]source.Finding, error) {
	text, unread, err := in.exportForeign(ctx, all)
	if err != nil {
		return nil, err
	}
	if text.Len() > 0 {
		files := *in
		files.files, files.piped, files.kubeconfig, files.context = []string{stdinPath}, text, "", ""
		if _, err := files.load(ctx, routefeed.To(foreignSink{to})); err != nil {
			return nil, err
		}
	}
	if len(unread) == 0 {
		return nil, nil
	}
	slices.Sort(unread)
	return []source.Finding{{Code: inspect.CodeUnsure, Severity: source.Warning, Message: fmt.Sprintf(
		"the %s side's cluster did not list %s, which may bear on requests; check the right to list them", side, some(slices.Compact(unread)))}}, nil
}

// exportForeign returns the objects as a stream of manifests, and what could not be listed.
func (in *input) exportForeign(ctx context.Context, all *inventory) (text *bytes.Buffer, unread []string, _ error) {
	config, err := kubeconfig.Load(in.kubeconfig, in.context)
	if err != nil {
		return nil, nil, err
	}
	config.QPS = -1 // one request at a time needs no limit
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	// The groups that fail alone are those of servers beside the API server, such as for metrics.
	groups, err := server.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		unread = append(unread, "its kinds")
	}
	text = &bytes.Buffer{}
	named, namespaces := all.foreignKinds(), in.foreignNamespaces(all)
	for _, group := range groups {
		version, _ := schema.ParseGroupVersion(group.GroupVersion) // discovery has parsed it
		for _, r := range group.APIResources {
			kind := source.Kind{Group: version.Group, Kind: r.Kind}
			if !slices.Contains(r.Verbs, "list") || !named[kind] && !foreign.MayMatter(kind) {
				continue
			}
			places := namespaces
			if !r.Namespaced {
				places = []string{metav1.NamespaceAll}
			}
			for _, namespace := range places {
				list, err := client.Resource(version.WithResource(r.Name)).Namespace(namespace).List(ctx, metav1.ListOptions{})
				if err != nil {
					unread = append(unread, strings.Trim(r.Name+"."+version.Group, "."))
					continue
				}
				for i := range list.Items {
					object, _ := list.Items[i].MarshalJSON() // it came as JSON
					fmt.Fprintf(text, "---\n%s", object)
				}
			}
		}
	}
	return text, unread, ctx.Err()
}

// foreignNamespaces adds to the selected ones those of the routes' Gateways.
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

// A foreignSink hands an inspector the foreign objects of another feed.
type foreignSink struct{ to *inspect.Inspector }

func (foreignSink) Needs() sink.Needs { return sink.Needs{Items: []source.ItemType{foreign.Item}} }

func (s foreignSink) Apply(ctx context.Context, b *sink.Batch) error {
	var changes []sink.Change
	for _, change := range b.Changes {
		if set, ok := change.New.(*foreign.Set); ok {
			placeless := &foreign.Set{Source: set.Source, Objects: slices.Clone(set.Objects)}
			for i := range placeless.Objects {
				placeless.Objects[i].File, placeless.Objects[i].Line = "", 0
			}
			changes = append(changes, sink.Change{Key: change.Key, New: placeless})
		}
	}
	return s.to.Apply(ctx, &sink.Batch{Changes: changes})
}
