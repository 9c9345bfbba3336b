package kube

import (
	"net/url"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/source"
)

// Scope implements [source.Scoper].
func (s *Source) Scope() source.Scope {
	var scope source.Scope
	if s.config != nil {
		scope.Input = s.config.Host
		if u, err := url.Parse(s.config.Host); err == nil && u.Host != "" {
			scope.Input = u.Host + u.Path // without a user's password
		}
	}
	if selector, err := labels.Parse(s.selector); err == nil {
		scope = scope.With(source.LimitSelector, selector.String())
	}
	return scope.With(source.LimitNamespaces, s.namespaces...).With(source.LimitReferences, s.referenceNamespaces...)
}
