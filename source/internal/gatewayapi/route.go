// Package gatewayapi has what the adapters for the kinds of route share.
//
// It fills in the CRDs' defaults and applies their rules, since files bypass
// both, and checks what the CRDs let through. A finding that drops a rule has
// the code invalid, the severity error, a field within the rule, and the reason
// UnsupportedValue or IncompatibleFilters.
package gatewayapi

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

// The CRDs' limits.
const (
	maxItems        = 16   // of hostnames, rules, and most lists within a rule
	maxServerNames  = 1024 // of a TLSRoute
	maxParents      = 32
	maxRuleMatches  = 64
	maxRouteMatches = 128
)

// A Route fills the draft of one routing object, rule by rule.
type Route struct {
	d         *source.Draft
	namespace string
	hosts     []string // with "" for any; empty if none is valid
	matches   int      // in the rules so far
	names     []string // of the rules so far
}

// NewRoute sets the draft's binding, and makes room for that many matches.
func NewRoute(d *source.Draft, namespace string, spec *gatewayv1.CommonRouteSpec, hostnames []gatewayv1.Hostname, matches int) Route {
	return newRoute(d, namespace, spec, hostnames, maxItems, matches)
}

// NewTLSRoute is [NewRoute] for the one kind that may have more hostnames.
func NewTLSRoute(d *source.Draft, namespace string, spec *gatewayv1.CommonRouteSpec, hostnames []gatewayv1.Hostname) Route {
	return newRoute(d, namespace, spec, hostnames, maxServerNames, 1)
}

func newRoute(d *source.Draft, namespace string, spec *gatewayv1.CommonRouteSpec, hostnames []gatewayv1.Hostname, maxHosts, matches int) Route {
	r := Route{d: d, namespace: namespace, hosts: anyHost}
	d.Binding = &source.Binding{Gateways: true, Parents: r.parents(spec.ParentRefs)}
	if len(hostnames) > 0 {
		r.hosts = r.validHosts(hostnames, maxHosts)
		d.Binding.Hostnames = r.hosts
	}
	if len(r.hosts) == 0 {
		// Without hostnames, the binding would ask for every host.
		d.Binding.Hostnames = plainStrings(hostnames)
	}
	if scope := spec.UseDefaultGateways; scope != "" && scope != gatewayv1.GatewayDefaultScopeNone {
		d.Findf(source.Warning, source.CodeUnsupported, field.Spec.Child("useDefaultGateways").String(),
			"default Gateways are not supported; name the Gateway in parentRefs")
	}
	d.Routes = make([]source.IngressValues, 0, len(r.hosts)*min(matches, maxRouteMatches))
	return r
}

var anyHost = []string{""}

func (r *Route) validHosts(hostnames []gatewayv1.Hostname, most int) []string {
	at := field.Spec.Child("hostnames")
	r.Check(at, limit(len(hostnames), most))
	hostnames = hostnames[:min(len(hostnames), most)]
	hosts := make([]string, 0, len(hostnames))
	for i, name := range hostnames {
		if host := string(name); r.Check(at.Index(i), validate.Host(host)) && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// parents returns one reference for each of refs, valid or not.
func (r *Route) parents(refs []gatewayv1.ParentReference) []source.ParentRef {
	if len(refs) == 0 {
		return nil
	}
	list := field.Spec.Child("parentRefs")
	r.Check(list, limit(len(refs), maxParents))
	parents := make([]source.ParentRef, len(refs))
	for i, ref := range refs {
		at, p := list.Index(i), &parents[i]
		*p = source.ParentRef{
			Group:       string(ptr.Deref(ref.Group, gatewayv1.GroupName)),
			Kind:        string(ptr.Deref(ref.Kind, "Gateway")),
			Namespace:   string(ptr.Deref(ref.Namespace, "")),
			Name:        string(ref.Name),
			SectionName: string(ptr.Deref(ref.SectionName, "")),
			Port:        ptr.Deref(ref.Port, 0),
		}
		if p.Name == "" {
			r.Check(at.Child("name"), errors.New("set the parent's name"))
		}
		if ref.Namespace != nil {
			r.Check(at.Child("namespace"), validate.Label(p.Namespace))
		}
		if ref.SectionName != nil {
			r.Check(at.Child("sectionName"), validate.Name(p.SectionName))
		}
		if ref.Port != nil {
			r.Check(at.Child("port"), validate.Port(p.Port))
		}
		if first := slices.Index(parents[:min(i, maxParents)], *p); first >= 0 {
			r.warn(at, "repeats %s; remove one of them", list.Index(first))
		}
	}
	return parents
}

// Check reports whether err is nil, and otherwise makes it a finding. It is for
// fields outside the rules.
func (r *Route) Check(at *field.Path, err error) bool {
	if err != nil {
		r.d.Findf(source.Error, source.CodeInvalid, at.String(), "%v", err).Reason = string(gatewayv1.RouteReasonUnsupportedValue)
	}
	return err == nil
}

// Refuse reports a fault that keeps the rule, whose traffic then fails.
func (r *Route) Refuse(at *field.Path, message string) {
	r.d.Findf(source.Error, source.CodeInvalid, at.String(), "%s", message).Reason = string(gatewayv1.RouteReasonBackendNotFound)
}

// warn reports a fault that drops nothing.
func (r *Route) warn(at *field.Path, format string, args ...any) {
	r.d.Findf(source.Warning, source.CodeInvalid, at.String(), format, args...)
}

func limit(n, most int) error {
	if n > most {
		return fmt.Errorf("%d entries are too many; use at most %d", n, most)
	}
	return nil
}

// plainStrings returns a copy of values as plain strings, or nil if there are none.
func plainStrings[S ~string](values []S) []string {
	if len(values) == 0 {
		return nil
	}
	plain := make([]string, len(values))
	for i, value := range values {
		plain[i] = string(value)
	}
	return plain
}
