package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/resolve/controllers"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

const (
	albPrefix      = "alb.ingress.kubernetes.io/"
	internetFacing = "internet-facing"
	// defaultScheme is the waiver for a controller that is started with a public one.
	defaultScheme = "alb-default-scheme"
	paramsKind    = "IngressClassParams"
)

// classParams returns the resource of the controller, or of EKS Auto Mode.
func classParams(group, version string) source.Resource {
	return source.Resource{Kind: source.Kind{Group: group, Kind: paramsKind}, Plural: "ingressclassparams", Versions: []string{version}, ClusterScoped: true, Optional: true}
}

var (
	namesALB = regexp.MustCompile(`(^|[^a-z])alb([^a-z]|$)`)
	// albUpkeep matches the annotations that decide neither where a request goes nor who may send it.
	albUpkeep = regexp.MustCompile(`^alb\.ingress\.kubernetes\.io/(target-type|tags|load-balancer-name|healthcheck-.*|success-codes|(un)?healthy-threshold-count)$`)
)

// isALB goes by the class's name or the annotations where the controller is not known.
func isALB(route *source.IngressValues) bool {
	e := cmp.Or(route.Entry, &source.Entry{})
	if e.Controller != "" {
		return strings.HasSuffix(e.Controller, "/alb") && strings.Contains(e.Controller, "aws")
	}
	return namesALB.MatchString(e.Class) || hasUnknownController(route) && annotationsOf(route.Origin, albPrefix) != nil
}

// An alb is what the Ingresses of one load balancer say for all of them.
type alb struct {
	scheme, sslRedirect string
	guards              []source.Filter
}

// paramsOf returns the IngressClassParams of an Ingress. The controller applies none to one
// that names its class in an annotation.
func (in *input) paramsOf(o *source.Origin) (ref source.Ref, spec foreign.Content) {
	if !o.Annotations.Has("kubernetes.io/ingress.class") {
		ref = in.paramsRefs[in.classNames[o.Ref]]
	}
	return ref, in.params[ref]
}

// says reports whether a field of IngressClassParams is set, and to more than its default.
func says(value any) bool {
	list, _ := value.([]any)
	text, _ := value.(string)
	return text != "" || len(list) > 0 && !slices.Contains(list, any(everybody))
}

// appendALBDoors adds those that a load balancer's scheme and its class's parameters stand for.
func (in *input) appendALBDoors(doors []door, o *source.Origin, class source.Extension) []door {
	ref, params := in.paramsOf(o)
	closeFor := func(name, why string) {
		doors = append(doors, door{place: source.Extension{Kind: paramsKind, Name: name}, why: why, advice: useOwnFilter, waiver: waiverOf(ref)})
	}
	if _, found := in.params[ref]; ref.Name != "" && !found {
		closeFor(ref.Name, fmt.Sprintf("its class names the %s, which may restrict access and are not in the input", ref))
	}
	for _, key := range [...]string{"inboundCIDRs", "prefixListsIDs", "PrefixListsIDs", "wafv2AclArn", "wafv2AclName"} {
		if says(params[key]) {
			closeFor(key, "the IngressClassParams of its class restrict access by "+key)
		}
	}
	switch scheme := in.albs[in.loadBalancerOf(o)].scheme; {
	case scheme == internetFacing, slices.ContainsFunc(doors, func(d door) bool { return d.inside && !in.waives(d.waiver) }):
		return doors
	case scheme != "":
		return append(doors, insideDoor(class, "", "its load balancer has the scheme %q, by its group or its class, and the Gateway may be public", scheme))
	}
	return append(doors, insideDoor(class, defaultScheme, "its load balancer names no scheme, and so is internal unless its controller has another default"))
}

// loadBalancerOf names the ALB of an Ingress, which a group shares.
func (in *input) loadBalancerOf(o *source.Origin) string {
	_, params := in.paramsOf(o)
	group, _ := params["group"].(foreign.Content)
	name, _ := group["name"].(string)
	return cmp.Or(name, o.Annotations.Get(albPrefix+"group.name"), o.ID())
}

// listensOnlySecurely reports whether the certificate of its class keeps an Ingress from port 80.
func (in *input) listensOnlySecurely(o *source.Origin) bool {
	_, params := in.paramsOf(o)
	return (says(params["certificateArn"]) || says(params["certificateARNs"])) && !o.Annotations.Has(albPrefix+"listen-ports")
}

// noteALB lets one member speak for its whole group. Of two schemes, the narrower counts.
func (in *input) noteALB(o *source.Origin) {
	_, params := in.paramsOf(o)
	if params == nil && annotationsOf(o, albPrefix) == nil {
		return
	}
	setting := func(field, annotation string) string {
		text, _ := params[field].(string)
		return cmp.Or(text, strings.TrimSpace(o.Annotations.Get(albPrefix+annotation)))
	}
	name := in.loadBalancerOf(o)
	lb := in.albs[name]
	lb.sslRedirect = max(lb.sslRedirect, setting("sslRedirectPort", "ssl-redirect"))
	if scheme := setting("scheme", "scheme"); scheme != "" && (lb.scheme == "" || lb.scheme == internetFacing) {
		lb.scheme = scheme
	}
	for _, f := range dialect.Guards(o) {
		if foreign.GuardsALBGroup(f.Extension.Group+"/"+f.Extension.Name) && !hasUnread(lb.guards, f) {
			lb.guards = append(lb.guards, f)
		}
	}
	slices.SortFunc(lb.guards, func(a, b source.Filter) int {
		return cmp.Or(cmp.Compare(a.Extension.Name, b.Extension.Name), cmp.Compare(a.Extension.Digest, b.Extension.Digest))
	})
	in.albs[name] = lb
}

func hasUnread(filters []source.Filter, guard source.Filter) bool {
	return slices.ContainsFunc(filters, func(f source.Filter) bool { return f.IsUnread() && *f.Extension == *guard.Extension })
}

// isAction reports whether a target stands for what an ALB does by itself, such as a fixed answer.
func isAction(t source.Target) bool { return t.Resource != nil && t.Resource.Group+"/" == albPrefix }

// closeForALB closes a rule for an action, and one that an ALB takes only for some
// addresses. The tools model that condition as a header, which any client could send.
func (r *rule) closeForALB(secure bool) {
	// Whatever rule a plain request takes, it is sent to HTTPS.
	secures := slices.ContainsFunc(r.route.Filters, func(f source.Filter) bool { return redirects(f, secure) && f.Redirect.FromScheme != "" })
	if i := slices.IndexFunc(r.route.Targets, isAction); i >= 0 && !secures {
		r.closed = cmp.Or(r.closed, fmt.Sprintf("the annotation %sactions.%s is not modelled", albPrefix, r.route.Targets[i].Name))
	}
	// The unread annotation closes the rule, which must then take all that the condition may.
	r.headers = slices.DeleteFunc(slices.Clone(r.headers), func(p source.Predicate) bool { return p.Name == controllers.ConditionHeader })
	isAddress := func(p source.Predicate) bool { return p.Name == controllers.SourceIPHeader }
	if slices.ContainsFunc(r.headers, isAddress) {
		r.headers = slices.DeleteFunc(r.headers, isAddress)
		if !secures {
			r.closed = "an ALB takes it only for the addresses of a source-ip condition, and no match can say that"
		}
	}
}
