// Package itemfilter narrows what a sink gets, as a config file describes it.
package itemfilter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// Config lists conditions. An item must meet those that apply to its type.
type Config struct {
	// Namespaces and Selector test the object behind a route or a report.
	Namespaces []string `json:"namespaces"`
	Selector   string   `json:"selector"`
	// Classes and Gateways test an entry, or that of a route. Any one suffices.
	Classes  []string `json:"classes"`
	Gateways []string `json:"gateways"`
}

// ParseGateway returns the scope that "NAMESPACE/NAME[/LISTENER]" names.
func ParseGateway(text string) (memory.Scope, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return memory.Scope{}, fmt.Errorf("%q is not NAMESPACE/NAME or NAMESPACE/NAME/LISTENER", text)
	}
	parts = append(parts, "")
	return memory.Scope{Namespace: parts[0], Gateway: parts[1], Listener: parts[2]}, nil
}

// New returns the filter, or all that is wrong with c. Backends and plugins' own
// items always pass, since a route that passes may lead to any of them.
func New(c Config) (func(source.Item) bool, error) {
	var errs *multierror.Error
	selector, err := labels.Parse(c.Selector)
	if err != nil {
		errs = multierror.Append(errs, fmt.Errorf("selector: %w", err))
	}
	var scopes []memory.Scope
	for i, class := range c.Classes {
		if class == "" {
			errs = multierror.Append(errs, fmt.Errorf("classes[%d]: the name is empty", i))
		}
		scopes = append(scopes, memory.Scope{Class: class})
	}
	for i, gateway := range c.Gateways {
		scope, err := ParseGateway(gateway)
		if err != nil {
			errs = multierror.Append(errs, fmt.Errorf("gateways[%d]: %w", i, err))
		}
		scopes = append(scopes, scope)
	}
	if errs != nil {
		return nil, errs
	}

	selected := func(o *source.Origin) bool {
		return (len(c.Namespaces) == 0 || slices.Contains(c.Namespaces, o.Namespace)) && selector.Matches(o.Labels)
	}
	inScope := func(route *source.IngressValues) bool {
		return len(scopes) == 0 || slices.ContainsFunc(scopes, func(s memory.Scope) bool { return s.Includes(route) })
	}
	return func(item source.Item) bool {
		switch item := item.(type) {
		case *source.IngressValues:
			return selected(item.Origin) && inScope(item)
		case *source.Entry:
			return inScope(&source.IngressValues{Entry: item})
		case *sink.Report:
			return selected(item.Origin)
		}
		return true
	}, nil
}
