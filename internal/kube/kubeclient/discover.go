package kubeclient

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/routefeed/routefeed/source"
)

// Listable returns each kind that the server can list, in the version that it
// prefers, and the groups that did not say which kinds they have.
func (s *Server) Listable(ctx context.Context) (all []source.Resource, silent []string, _ error) {
	var served metav1.APIGroupList
	if err := s.getJSON(ctx, "/apis", &served); err != nil {
		return nil, nil, fmt.Errorf("get /apis: %w", err)
	}
	core := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	seen := map[source.Kind]bool{}
	for _, group := range append(served.Groups, core) {
		for _, v := range group.Versions { // the preferred one is first, and may lack a kind
			resources, err := s.resources(ctx, schema.GroupVersion{Group: group.Name, Version: v.Version})
			if err != nil {
				silent = append(silent, group.Name)
			}
			for _, r := range resources {
				if kind := (source.Kind{Group: group.Name, Kind: r.Kind}); !seen[kind] && slices.Contains(r.Verbs, "list") {
					seen[kind] = true
					all = append(all, source.Resource{Kind: kind, Plural: r.Name, Versions: []string{v.Version}, ClusterScoped: !r.Namespaced})
				}
			}
		}
	}
	return all, slices.Compact(silent), ctx.Err()
}
