// Package itemfilter narrows what a sink gets, as a config file describes it.
package itemfilter

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-multierror"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/sink"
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

// New returns the filter, or all that is wrong with c. Backends and plugins' own
// items always pass, since a route that passes may lead to any of them.
func New(c Config) (func(source.Item) bool, error) {
	var errs *multierror.Error
	selector, err := labels.Parse(c.Selector)
	if err != nil {
		errs = multierror.Append(errs, fmt.Errorf("selector: %w", err))
	}
	var gateways []source.ListenerName
	for i, class := range c.Classes {
		if class == "" {
			errs = multierror.Append(errs, fmt.Errorf("classes[%d]: the name is empty", i))
		}
	}
	for i, gateway := range c.Gateways {
		name, err := source.ParseListenerName(gateway)
		if err != nil {
			errs = multierror.Append(errs, fmt.Errorf("gateways[%d]: %w", i, err))
		}
		gateways = append(gateways, name)
	}
	if errs != nil {
		return nil, errs
	}

	selected := func(o *source.Origin) bool {
		return (len(c.Namespaces) == 0 || slices.Contains(c.Namespaces, o.Namespace)) && selector.Matches(o.Labels)
	}
	inScope := func(route *source.IngressValues) bool {
		if len(c.Classes)+len(gateways) == 0 {
			return true
		}
		if l := route.Listener(); l.OfGateway() {
			return slices.ContainsFunc(gateways, func(name source.ListenerName) bool { return name.Includes(l) })
		}
		return route.Entry != nil && slices.Contains(c.Classes, route.Entry.Class)
	}
	return func(item source.Item) bool {
		switch item := item.(type) {
		case *source.IngressValues:
			return selected(item.Origin) && inScope(item)
		case *source.Entry:
			return inScope(&source.IngressValues{Entry: item})
		case *source.StreamRoute:
			return selected(item.Origin) && inScope(item.Values())
		case *source.StreamEntry:
			return inScope(&source.IngressValues{Entry: &item.Entry})
		case *sink.Report:
			return selected(item.Origin)
		}
		return true
	}, nil
}
