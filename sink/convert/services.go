package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const everybody = "0.0.0.0/0"

// addService keeps what a Service says of the controller in front of it, or behind it.
func (in *input) addService(o *foreign.Object) {
	in.hasGateway[o.Namespace] = in.hasGateway[o.Namespace] || o.Service.Selector["istio"] != ""
	if o.Service.Type == corev1.ServiceTypeLoadBalancer && len(o.Service.Selector) > 0 {
		in.balancers = append(in.balancers, o)
	}
	if len(o.Service.Annotations) > 0 {
		in.annotated[idOf(o.Ref)] = o
	}
}

// doubtServiceSettings speaks up for what a controller reads from a route's Services, such
// as their protocol. Their guards are among its filters, and ingress-nginx reads nothing there.
func (in *input) doubtServiceSettings(route *source.IngressValues) {
	if route.Decoded || route.Origin.GroupKind() != kinds.Ingress.Kind {
		return
	}
	for _, t := range route.Targets {
		id := objectID{serviceKind.Kind, t.Namespace, t.Name}
		o := in.annotated[id]
		if o == nil || t.Resource != nil {
			continue
		}
		delete(in.annotated, id)
		for key, value := range o.Service.Annotations {
			if configuresBackend(key, value) && !in.waives(waiverFor(key, value)) {
				in.doubtObject(o, fmt.Sprintf("the old controller may read its annotation %s: %q, which is not converted; give the Gateway the same, and pass --waive %s",
					key, value, word(waiverFor(key, value))))
			}
		}
	}
}

// configuresBackend reports whether a Service's annotation may tell an ingress controller how to reach it.
func configuresBackend(key, value string) bool {
	if hint := foreign.HintOf(key); hint != foreign.Configures && hint != foreign.Tunes {
		return false
	}
	isGuard := dialect.Guards(&source.Origin{Annotations: source.NewLabels(map[string]string{key: value})}) != nil
	isIdle := albUpkeep.MatchString(key) || strings.Contains(key, "load-balancer") || strings.HasPrefix(key, dialect.Nginx.Prefix)
	return key == "cloud.google.com/app-protocols" || foreign.IsOfProxy(key) && !isGuard && !isIdle
}

// A front is what a route tells of its controller.
type front struct {
	class, controller string
	isNginx           bool
}

// balancerDoors returns those of the load balancers in front of the route's controller.
func (in *input) balancerDoors(route *source.IngressValues) []door {
	e := cmp.Or(route.Entry, &source.Entry{})
	front := front{e.Class, e.Controller, route.Decoded}
	doors, known := in.frontDoors[front]
	if known {
		return doors
	}
	all := in.balancersOf(front)
	open := slices.DeleteFunc(slices.Clone(all), func(o *foreign.Object) bool { return len(doorsOfBalancer(o)) > 0 })
	for _, o := range all {
		samePods := func(other *foreign.Object) bool {
			return other.Namespace == o.Namespace && maps.Equal(other.Service.Selector, o.Service.Selector)
		}
		if len(open) == 0 {
			doors = append(doors, doorsOfBalancer(o)...)
		} else if !slices.ContainsFunc(open, samePods) && len(slices.DeleteFunc(doorsOfBalancer(o), in.leavesOpen)) > 0 {
			in.doubtObject(o, fmt.Sprintf("it does not admit everybody, and may be in front of the class %q; if so, guard the Gateway alike; then pass --waive %s",
				e.Class, word(waiverOf(o.Ref))))
		}
	}
	in.frontDoors[front] = doors
	return doors
}

// balancersOf goes by a class's labels, which charts give the controller's pods too, or
// else by the controller's name.
func (in *input) balancersOf(f front) []*foreign.Object {
	those := func(keep func(selector labels.Set) bool) []*foreign.Object {
		return slices.DeleteFunc(slices.Clone(in.balancers), func(o *foreign.Object) bool { return !keep(o.Service.Selector) })
	}
	ofClass := in.labels[objectID{kinds.IngressClass.Kind.Kind, "", f.class}]
	if found := those(func(selector labels.Set) bool { return labels.SelectorFromValidatedSet(selector).Matches(ofClass) }); len(found) > 0 {
		return found
	}
	vendor := knownVendor.FindString(f.controller + " " + f.class)
	if f.isNginx {
		vendor = "nginx"
	}
	return those(func(selector labels.Set) bool {
		// These two are as often an application's own server.
		text, plain := selector.String(), vendor == "nginx" || vendor == "haproxy"
		return vendor != "" && strings.Contains(text, vendor) && (!plain || strings.Contains(text, "ingress"))
	})
}

// doorsOfBalancer returns none for a Service that admits everybody.
func doorsOfBalancer(o *foreign.Object) (doors []door) {
	place, waiver := source.Extension{Kind: o.Kind, Name: o.Name}, waiverOf(o.Ref)
	if len(o.Service.Admitted()) > 0 {
		doors = append(doors, door{place: place, waiver: waiver, why: fmt.Sprintf("the old controller's %s admits only some addresses", o.Ref),
			advice: "Put an address list here, or give the Gateway's load balancer the same source ranges."})
	}
	if key := o.Service.InnerAnnotation(); key != "" {
		return append(doors, insideDoor(place, waiver, "the old controller's %s has %s: %q, and the Gateway may be public", o.Ref, key, strings.TrimSpace(o.Service.Annotations[key])))
	}
	aws := func(name string) string {
		return o.Service.Annotations["service.beta.kubernetes.io/aws-load-balancer-"+name]
	}
	if (aws("type") == "external" || aws("type") == "nlb-ip") && aws("scheme")+aws("internal") == "" {
		return append(doors, insideDoor(place, waiver, "the old controller's %s names no scheme, so AWS makes it internal, and the Gateway may be public", o.Ref))
	}
	return doors
}
