// Package cluster reads from an API server the objects that package foreign describes.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/kube/kubeclient"
	"github.com/routefeed/routefeed/source"
)

// An Export is what a cluster has beside the objects that plugins read.
type Export struct {
	// Manifests is a stream of documents, so that they are read as those in files are.
	Manifests []byte
	Schemas   map[source.Kind]*foreign.Schema
	// Unread names, in order, what the server would not list.
	Unread []string
}

const (
	requestsAtOnce = 8
	pageSize       = 500
)

// Read lists, in these namespaces, the kinds that may bear on requests: those known
// to, those whose schema lets them aim at a route, and the named ones. It fails
// only if config is invalid or ctx ends.
func Read(ctx context.Context, config *rest.Config, namespaces []string, named map[source.Kind]bool) (*Export, error) {
	server, err := kubeclient.Connect(config)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	r := &reader{server: server, documents: map[string][]byte{}}
	served, silent, err := server.Listable(ctx)
	if err != nil {
		r.miss("its kinds")
	}
	// The others are those of servers beside the API server, such as for metrics.
	for _, group := range slices.DeleteFunc(silent, func(group string) bool { return !foreign.IsProxyGroup(group) }) {
		r.miss("the kinds of " + group)
	}
	schemas := r.schemas(ctx, served)
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for _, resource := range served {
		kind := resource.Kind
		if !named[kind] && !foreign.MayMatter(kind) && (foreign.IsBuiltIn(kind) || !mayAim(schemas[kind])) {
			delete(schemas, kind)
			continue
		}
		places := namespaces
		if resource.ClusterScoped {
			places = []string{metav1.NamespaceAll}
		}
		for _, namespace := range places {
			group.Go(func() error {
				if r.list(ctx, resource, namespace) != nil {
					r.miss(strings.TrimSuffix(resource.Plural+"."+kind.Group, "."))
				}
				return nil
			})
		}
	}
	_ = group.Wait() // failures are in r.unread
	export := &Export{Schemas: schemas, Unread: slices.Compact(slices.Sorted(slices.Values(r.unread)))}
	for _, id := range slices.Sorted(maps.Keys(r.documents)) {
		export.Manifests = fmt.Appendf(export.Manifests, "---\n%s\n", r.documents[id])
	}
	return export, ctx.Err()
}

// mayAim is also true where the schema is not known, or takes any field.
func mayAim(s *foreign.Schema) bool {
	if s == nil || len(s.Properties) == 0 {
		return true
	}
	aims := func(s *foreign.Schema) bool {
		return slices.ContainsFunc(foreign.TargetKeys, func(key string) bool { return s.Properties[key] != nil })
	}
	spec := s.Properties["spec"]
	return aims(s) || spec != nil && (len(spec.Properties) == 0 || aims(spec))
}

type reader struct {
	server *kubeclient.Server

	mu        sync.Mutex
	documents map[string][]byte
	unread    []string
}

func (r *reader) miss(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unread = append(r.unread, what)
}

func (r *reader) list(ctx context.Context, resource source.Resource, namespace string) error {
	client, err := r.server.ClientFor(resource, resource.Versions[0])
	if err != nil {
		return err
	}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		objects, page, err := client.List(ctx, namespace, options)
		if err != nil {
			return err
		}
		for _, o := range objects {
			o.SetManagedFields(nil)
			text, _ := json.Marshal(o) // it came as JSON
			r.mu.Lock()
			r.documents[source.JoinID(resource.Kind.String(), o.GetNamespace(), o.GetName())] = text
			r.mu.Unlock()
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}

// schemas returns those of the custom kinds that the server publishes, which takes
// no more rights than discovery does.
func (r *reader) schemas(ctx context.Context, served []source.Resource) map[source.Kind]*foreign.Schema {
	kinds := map[schema.GroupVersion][]string{}
	for _, resource := range served {
		if !foreign.IsBuiltIn(resource.Kind) {
			version := schema.GroupVersion{Group: resource.Kind.Group, Version: resource.Versions[0]}
			kinds[version] = append(kinds[version], resource.Kind.Kind)
		}
	}
	all := map[source.Kind]*foreign.Schema{}
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for version, names := range kinds {
		group.Go(func() error {
			var document struct {
				Components struct{ Schemas map[string]*foreign.Schema }
			}
			if err := r.server.OpenAPI(ctx, version, &document); err != nil {
				return err
			}
			// A schema goes by its group backwards, its version and its kind.
			labels := strings.Split(version.Group, ".")
			slices.Reverse(labels)
			r.mu.Lock()
			defer r.mu.Unlock()
			for _, kind := range names {
				if s := document.Components.Schemas[strings.Join(labels, ".")+"."+version.Version+"."+kind]; s != nil {
					all[source.Kind{Group: version.Group, Kind: kind}] = s
				}
			}
			return nil
		})
	}
	_ = group.Wait() // a kind without a schema is listed, and compared without its defaults
	return all
}
