package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A wideObject acts on all routes of a controller, without naming any.
type wideObject struct {
	*foreign.Object
	// vendor is a word in that controller's name.
	vendor string
	// closes is false for one that is only a doubt.
	closes bool
}

var (
	// ofGateway matches the namespaces and the labels that a mesh's gateways go by.
	ofGateway = regexp.MustCompile(`gateway|ingress|(^|[^a-z.])(istio|edge)([^a-z.]|$)`)
	// onlySounds matches what has a guard's word in it, and is none.
	onlySounds = regexp.MustCompile(`(?i)authority|evaluat`)
	// observing and tuning match the plugins of Kong and APISIX that are known to let all requests in.
	observing = regexp.MustCompile(`^(prometheus|opentelemetry|zipkin|skywalking|datadog|statsd|syslog|loggly|.*-log(ger|ging)?)$`)
	tuning    = regexp.MustCompile(`^(cors|correlation-id|request-id|gzip|brotli|proxy-(cache|rewrite|mirror)|response-rewrite|(request|response)-transformer)$`)
	// knownVendor matches the classes whose name tells their controller.
	knownVendor = regexp.MustCompile(`nginx|traefik|haproxy|contour|istio|kong|apisix|cilium|tailscale|openshift|azure|(^|[^a-z])(alb|gce)([^a-z]|$)`)
)

// addWide keeps an object if it may act on all routes of its controller.
func (in *input) addWide(o *foreign.Object) {
	spec, _ := o.Content["spec"].(foreign.Content)
	addPlugins := func(vendor string, names ...string) {
		if names = slices.DeleteFunc(names, observing.MatchString); len(names) > 0 {
			in.wide = append(in.wide, wideObject{o, vendor, len(slices.DeleteFunc(names, tuning.MatchString)) > 0})
		}
	}
	switch {
	case len(o.Targets) > 0:
	case o.Kind == "KongClusterPlugin" && o.Content["global"] == "true" && o.Content["disabled"] != "true":
		o.Namespace = ""
		addPlugins("kong", fmt.Sprint(o.Content["plugin"]))
	case o.Kind == "ApisixGlobalRule", o.Kind == "GatewayProxy" && o.Group == "apisix.apache.org":
		var names []string
		plugins, _ := spec["plugins"].([]any)
		for _, p := range plugins {
			// A rule's plugins are on by default, and a proxy's off.
			if plugin, _ := p.(foreign.Content); o.Kind == "ApisixGlobalRule" && plugin["enable"] != "false" || plugin["enabled"] == "true" {
				names = append(names, fmt.Sprint(plugin["name"]))
			}
		}
		addPlugins("apisix", names...)
	case strings.HasSuffix(o.Group, ".istio.io") && o.Kind != "PeerAuthentication" && spec["action"] != "AUDIT" && o.ActsUnnamed():
		selector := spec["selector"] != nil || spec["workloadSelector"] != nil
		text := onlySounds.ReplaceAllString(fmt.Sprint(spec), "")
		// An extension may do anything, and a filter says what it is only in its values.
		guards := o.Kind != "EnvoyFilter" || foreign.SuggestsGuard(text) || strings.Contains(text, "rbac") || strings.Contains(text, "lua")
		switch beside, known := in.hasGateway[o.Namespace]; {
		case beside, ofGateway.MatchString(fmt.Sprintln(o.Namespace, spec["selector"], spec["workloadSelector"])):
			in.wide = append(in.wide, wideObject{o, "istio", guards})
		case !known: // in an application's namespace it is the sidecars', and goes on holding
			in.wide = append(in.wide, wideObject{o, "istio", guards && !selector})
		}
	}
}

// hasUnknownController reports whether any controller may serve the route.
func hasUnknownController(route *source.IngressValues) bool {
	e := cmp.Or(route.Entry, &source.Entry{})
	return route.Origin.GroupKind() == kinds.Ingress.Kind && !route.Decoded && e.Controller == "" && !knownVendor.MatchString(e.Class)
}

// controllerDoors returns one for each guard on all routes of what may be the route's controller.
func (in *input) controllerDoors(route *source.IngressValues) (doors []door) {
	e := cmp.Or(route.Entry, &source.Entry{})
	for _, w := range in.wide {
		switch {
		case !strings.Contains(cmp.Or(e.Controller, e.Class), w.vendor) && !hasUnknownController(route), in.waives(waiverOf(w.Ref)):
		case w.closes:
			doors = append(doors, door{
				place: source.Extension{Group: w.Group, Kind: w.Kind, Name: w.Name}, waiver: waiverOf(w.Ref),
				why:    fmt.Sprintf("%s may restrict access to all routes of the old controller", w.Ref),
				advice: "Put your controller's own filter here, or give the Gateway the same guard.",
			})
		default:
			in.doubtObject(w.Object, "it may act on all routes of the old controller, and is not converted; give the Gateway the same, and pass --waive "+word(waiverOf(w.Ref)))
		}
	}
	return doors
}
