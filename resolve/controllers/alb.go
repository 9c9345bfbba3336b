package controllers

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
)

const (
	albPrefix = "alb.ingress.kubernetes.io/"
	// SourceIPHeader stands for an ALB's condition on the client's address, which a
	// route cannot match on. Its value is one of the condition's ranges, as written.
	SourceIPHeader = "Alb-Source-Ip"
	// ConditionHeader stands for a condition that is not modelled. Its value is the name of the backend.
	ConditionHeader = "Alb-Condition"
	// maxALBRoutes is far above what the five values of one rule can make.
	maxALBRoutes = 64
)

func followALB(o *resolve.Object) {
	spec := written.Of(o)
	written.DropPatternNotes(o)
	order, _ := strconv.Atoi(o.Origin.Annotations.Get(albPrefix + "group.order")) // the group resolver checks it
	var routes []source.IngressValues
	for _, route := range o.Routes {
		specific := spec.ImplementationSpecific(&route)
		if !specific && !route.Default && strings.ContainsAny(written.Path(&route), "*?") {
			o.Findf(source.Error, source.CodeInvalid, route.Field+".path", "the ALB's controller takes * and ? only with pathType ImplementationSpecific; use that, or remove them")
		}
		if route.Rank == nil { // or else the group resolver has been here
			written.Rank(o, &route, spec, order)
			if specific {
				written.ExpandWildcards(&route)
			}
		}
		if specific && !spec.Blank(&route) && !strings.ContainsAny(written.Path(&route), "*?") {
			route.PathType = source.PathExact
		}
		variants := []source.IngressValues{route}
		if len(route.Targets) == 1 {
			variants = withConditions(o, withAction(o, route), route.Targets[0].Name)
		}
		for _, v := range variants {
			v.AnyDepth = hostname.IsWildcard(v.Host)
			routes = append(routes, v)
		}
	}
	o.Routes = spreadRedirects(routes)
}

// withAction gives a route the Services of its forward action, or its redirect. Any other
// action becomes a target of its own kind, and its annotation stays unread.
func withAction(o *resolve.Object, route source.IngressValues) source.IngressValues {
	t := route.Targets[0]
	if t.PortName != "use-annotation" {
		return route
	}
	var action struct {
		Type           string
		RedirectConfig redirectConfig
		ForwardConfig  struct {
			TargetGroups []struct {
				ServiceName string
				ServicePort intstr.IntOrString
				Weight      *int32
			}
		}
	}
	key := albPrefix + "actions." + t.Name
	t.Type, t.PortName, t.Resource = source.TargetResource, "", &source.Kind{Group: strings.TrimSuffix(albPrefix, "/"), Kind: "Action"}
	route.Targets = []source.Target{t}
	err := decode(o, key, &action)
	if err == nil && !slices.Contains([]string{"forward", "redirect", "fixed-response"}, action.Type) {
		err = fmt.Errorf("has the type %q; use forward, redirect or fixed-response", action.Type)
	}
	if err != nil {
		route.Targets[0].Invalid = &source.Problem{Code: source.CodeInvalid, Message: fmt.Sprintf("the annotation %s %v", key, err)}
		o.Findf(source.Error, source.CodeInvalid, t.Field, "%s", route.Targets[0].Invalid.Message)
		return route
	}
	if action.Type == "redirect" && asRedirect(o, &route, action.RedirectConfig) {
		dialect.MarkRead(o, key)
		return route
	}
	var targets []source.Target
	for _, group := range action.ForwardConfig.TargetGroups {
		if group.ServiceName == "" {
			return route
		}
		to := source.ServiceTarget(t.Namespace, group.ServiceName, int32(group.ServicePort.IntValue()))
		if to.Field = t.Field; to.Port == 0 {
			to.PortName = group.ServicePort.StrVal
		}
		if group.Weight != nil {
			to.Weight = *group.Weight
		}
		targets = append(targets, to)
	}
	if action.Type == "forward" && len(targets) > 0 {
		route.Targets = targets
		if !strings.Contains(strings.ToLower(o.Origin.Annotations.Get(key)), "stickiness") {
			dialect.MarkRead(o, key)
		}
	}
	return route
}

func decode(o *resolve.Object, key string, into any) error {
	text, ok := o.Origin.Annotations.Lookup(key)
	if !ok {
		return errors.New("is missing; add it")
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("does not parse: %w", err)
	}
	return nil
}

// A condition holds if any of its values does.
type condition struct {
	Field                                                                        string
	HostHeaderConfig, PathPatternConfig, HTTPRequestMethodConfig, SourceIPConfig struct{ Values, RegexValues []string }
	HTTPHeaderConfig                                                             struct {
		HTTPHeaderName      string
		Values, RegexValues []string
	}
	QueryStringConfig struct{ Values []struct{ Key, Value string } }
}

// withConditions returns a route for each way to meet the conditions on a backend.
// If it cannot model them all, it leaves the annotation unread.
func withConditions(o *resolve.Object, route source.IngressValues, backend string) []source.IngressValues {
	key, plain := albPrefix+"conditions."+backend, []source.IngressValues{route}
	if route.Default || !o.Origin.Annotations.Has(key) {
		return plain
	}
	var conditions []condition
	if err := decode(o, key, &conditions); err != nil {
		o.Findf(source.Error, source.CodeInvalid, source.AnnotationField(key), "this %v", err)
		return plain
	}
	routes, modelled, narrowed := plain, true, false
	for _, c := range conditions {
		var next []source.IngressValues
		for _, r := range routes {
			next = append(next, c.variants(r)...)
		}
		if len(next) == 0 || len(next) > maxALBRoutes || len(c.HostHeaderConfig.RegexValues)+len(c.PathPatternConfig.RegexValues)+len(c.HTTPHeaderConfig.RegexValues) > 0 {
			if modelled = false; c.Field != "path-pattern" && (c.Field != "host-header" || route.Host == "") {
				narrowed = true
			}
			continue
		}
		routes = next
		if c.Field == "source-ip" {
			o.Findf(source.Note, source.CodeAssumed, source.AnnotationField(key),
				"requests are taken to come from elsewhere; to try one from these addresses, give it the header %s with one of the ranges as written", SourceIPHeader)
		}
	}
	if modelled {
		dialect.MarkRead(o, key)
	}
	for i := 0; narrowed && i < len(routes); i++ {
		routes[i].Headers = append(slices.Clip(routes[i].Headers), source.Predicate{Name: ConditionHeader, Value: backend})
	}
	return routes
}

// variants returns none for a condition that routes cannot express. Hosts and paths
// add to the rule's own, and all else narrows it.
func (c *condition) variants(route source.IngressValues) (all []source.IngressValues) {
	add := func() *source.IngressValues {
		all = append(all, route.Clone())
		return &all[len(all)-1]
	}
	switch c.Field {
	case "host-header":
		if route.Host != "" && len(c.HostHeaderConfig.Values) > 0 {
			add()
		}
		for _, host := range c.HostHeaderConfig.Values {
			if strings.ContainsAny(strings.TrimPrefix(host, "*."), "*?") {
				return nil
			}
			add().Host = strings.ToLower(host)
		}
	case "path-pattern":
		if len(c.PathPatternConfig.Values) > 0 {
			add()
		}
		for _, path := range c.PathPatternConfig.Values {
			v := add()
			if v.Path, v.PathType = urlpath.Normalize(path), source.PathExact; strings.ContainsAny(path, "*?") {
				v.Path, v.PathType = glob(path), source.PathRegexp
			}
		}
	case "http-request-method":
		for _, method := range c.HTTPRequestMethodConfig.Values {
			add().Method = method
		}
	case "http-header":
		for _, value := range c.HTTPHeaderConfig.Values {
			add().Headers = append(slices.Clip(route.Headers), predicate(c.HTTPHeaderConfig.HTTPHeaderName, value))
		}
	case "query-string":
		for _, pair := range c.QueryStringConfig.Values {
			if pair.Key == "" || strings.ContainsAny(pair.Key, "*?") {
				return nil
			}
			add().Query = append(slices.Clip(route.Query), predicate(pair.Key, pair.Value))
		}
	case "source-ip":
		for _, addresses := range c.SourceIPConfig.Values {
			add().Headers = append(slices.Clip(route.Headers), source.Predicate{Name: SourceIPHeader, Value: addresses})
		}
	}
	return all
}

// predicate ignores the value's letter case, as an ALB does.
func predicate(name, value string) source.Predicate {
	return source.Predicate{Name: name, Value: "(?i)" + glob(value), Regexp: true}
}

func glob(text string) string {
	return strings.NewReplacer(`\*`, `.*`, `\?`, `.`).Replace(regexp.QuoteMeta(text))
}
