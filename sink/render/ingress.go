package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
)

// ingressFor returns the Ingress that a draft asks for, or nil for none. It
// reports false if the draft is at fault, and then a finding says why. Rendering
// only the good routes would send the others' requests to a broader rule.
func ingressFor(d *source.Draft) (_ *networkingv1.Ingress, ok bool) {
	template, hasTemplate := custom.TemplateFact.Get(d.Facts)
	if !hasTemplate && d.Binding != nil {
		template.Class = d.Binding.Class
	}
	ok = !hasError(d, source.CodeInvalid)
	for _, key := range slices.Sorted(maps.Keys(template.Annotations)) {
		if strings.HasPrefix(key, anyMark) {
			d.Findf(source.Error, source.CodeInvalid, "", "the annotation %q is reserved for the mark on a rendered Ingress; remove it", key)
			ok = false
		}
	}
	var rules ruleSet
	for i := range d.Routes {
		route := &d.Routes[i]
		if route.Unattached != "" {
			continue
		}
		if what := inexpressible(route); what != "" {
			d.Findf(source.Error, source.CodeUnsupported, route.Field, "an Ingress cannot express %s, so none is written or changed", what)
			ok = false
		} else if ok {
			rules.add(route)
		}
	}
	switch {
	case !ok:
		return nil, false
	case len(rules.rules) == 0:
		// A class that is missing for now is a fault; one that we do not serve is none.
		return nil, !hasError(d, source.CodeNotAttached)
	}

	o := d.Origin
	ing := &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace, Name: cmp.Or(template.Name, o.Name), Labels: template.Labels, Annotations: template.Annotations,
			// Without blockOwnerDeletion, which can take a right to the parent's finalizers.
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: schema.GroupVersion{Group: o.Group, Version: o.Version}.String(),
				Kind:       o.Kind, Name: o.Name, UID: types.UID(o.UID), Controller: new(true),
			}},
		},
		Spec: networkingv1.IngressSpec{Rules: rules.rules, TLS: rules.sortedTLS()},
	}
	if template.Class != "" {
		ing.Spec.IngressClassName = &template.Class
	}
	return ing, true
}

// lostGuard returns a guard of the draft that its Ingress would not have. Only
// the annotations that the draft asks for are carried over.
func lostGuard(d *source.Draft) (source.Extension, bool) {
	for i := range d.Routes {
		for f := range d.Routes[i].AllFilters() {
			if f.IsGuard() {
				return *f.Extension, true
			}
		}
	}
	for _, f := range dialect.Guards(d.Origin) {
		if len(d.Routes) > 0 && !d.Annotations.Has(strings.TrimSuffix(f.Extension.Group+"/"+f.Extension.Name, "/")) {
			return *f.Extension, true
		}
	}
	return source.Extension{}, false
}

func hasError(d *source.Draft, code source.Code) bool {
	return slices.ContainsFunc(d.Findings, func(f source.Finding) bool { return f.Severity == source.Error && f.Code == code })
}

// inexpressible names the first thing about a route that an Ingress rule lacks.
func inexpressible(v *source.IngressValues) string {
	switch {
	case v.Method != "" || len(v.Headers)+len(v.Query) > 0 || v.GRPC != nil:
		return "a match on anything but host and path"
	case v.PathType == source.PathRegexp:
		return "a regular expression"
	case v.AnyDepth:
		return "a wildcard for several labels"
	case v.Default || v.Rank != nil:
		return "this route's precedence"
	case v.Listener() != nil && v.Entry.Listener.Protocol == source.HTTPS:
		return "a Gateway's certificates"
	case v.Timeouts != source.Timeouts{} || v.Retry != nil:
		return "timeouts or retries"
	case len(v.Filters) > 0 || len(v.Targets) == 1 && len(v.Targets[0].Filters) > 0:
		return "filters"
	case len(v.Targets) != 1 || v.Targets[0].Weight == 0:
		return "a route without exactly one target"
	}
	t := &v.Targets[0]
	if t.Type != source.TargetService && t.Type != source.TargetExternalName || t.Namespace != v.Origin.Namespace || t.Subset != "" {
		return "a target other than a whole Service in its own namespace"
	}
	return ""
}

// A ruleSet gathers routes into one rule for each host, in their own order.
type ruleSet struct {
	rules  []networkingv1.IngressRule
	byHost map[string]*networkingv1.HTTPIngressRuleValue
	seen   map[[3]string]bool
	tls    []source.TLS
	// lastTLS spares adding the list that all routes of an object mostly share.
	lastTLS []source.TLS
}

func (s *ruleSet) add(v *source.IngressValues) {
	if s.seen == nil {
		s.seen, s.byHost = map[[3]string]bool{}, map[string]*networkingv1.HTTPIngressRuleValue{}
	}
	if len(v.TLS) > 0 && (len(v.TLS) != len(s.lastTLS) || &v.TLS[0] != &s.lastTLS[0]) {
		s.tls, s.lastTLS = append(s.tls, v.TLS...), v.TLS
	}
	match := [3]string{v.Host, v.Path, string(v.PathType)}
	if s.seen[match] {
		return // the first wins, as in the feed
	}
	s.seen[match] = true
	rule := s.byHost[v.Host]
	if rule == nil {
		rule = &networkingv1.HTTPIngressRuleValue{}
		s.byHost[v.Host] = rule
		s.rules = append(s.rules, networkingv1.IngressRule{Host: v.Host, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: rule}})
	}
	t := &v.Targets[0]
	port := networkingv1.ServiceBackendPort{Name: t.PortName}
	if t.PortName == "" {
		port.Number = t.Port
	}
	pathType := networkingv1.PathTypePrefix
	if v.PathType == source.PathExact {
		pathType = networkingv1.PathTypeExact
	}
	rule.Paths = append(rule.Paths, networkingv1.HTTPIngressPath{
		Path: v.Path, PathType: &pathType,
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: t.Name, Port: port}},
	})
}

func (s *ruleSet) sortedTLS() (entries []networkingv1.IngressTLS) {
	compare := func(a, b source.TLS) int {
		return cmp.Or(cmp.Compare(a.Secret, b.Secret), slices.Compare(a.Hosts, b.Hosts))
	}
	slices.SortFunc(s.tls, compare)
	for _, tls := range slices.CompactFunc(s.tls, func(a, b source.TLS) bool { return compare(a, b) == 0 }) {
		entries = append(entries, networkingv1.IngressTLS{SecretName: tls.Secret, Hosts: tls.Hosts})
	}
	return entries
}
