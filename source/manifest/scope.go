package manifest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/source"
)

// Scope implements [source.Scoper].
func (s *Source) Scope() source.Scope {
	var paths []string
	for _, r := range s.roots {
		paths = append(paths, r.name)
	}
	scope := source.Scope{Input: strings.Join(paths, " ")}.With("defaultNamespace", s.defaultNamespace)
	if selector, err := labels.Parse(s.selector); err == nil {
		scope = scope.With(source.LimitSelector, selector.String())
	}
	if !slices.Contains(s.namespaces, "") {
		scope = scope.With(source.LimitNamespaces, s.namespaces...)
	}
	return scope
}
