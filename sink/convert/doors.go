package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
)

// A door is what keeps clients from a route, and is none of its filters: where its load
// balancer stands, or another project's policy. The route gets an unread guard for each,
// and so is written and proved like any that is guarded.
type door struct {
	place source.Extension
	// why completes "this rule answers 500, since", and advice says how to open it.
	why, advice string
	// inside is true if [Options.Internal] leaves it open, and waiver is its name in [Options.Waive].
	inside bool
	waiver string
}

const useOwnFilter = "Put your controller's own filter here."

// flags returns those that leave it open.
func (d *door) flags() (flags []string) {
	if d.inside {
		flags = append(flags, "--internal")
	}
	if d.waiver != "" {
		flags = append(flags, "--waive "+word(d.waiver))
	}
	return flags
}

var (
	// namesShard matches the labels by which OpenShift's routers are known to pick their Routes.
	namesShard = regexp.MustCompile(`(?i)router|shard|ingress|(scheme|type|visibility|exposure|scope|zone|network)$`)
	// usualEntryPoint matches the names that Traefik's public ones go by.
	usualEntryPoint = regexp.MustCompile(`(?i)^(web|secure|https?|tls|ssl|public|external|[-_])+$`)
	// narrowing matches the annotations that keep some requests from an Ingress's paths.
	narrowing = regexp.MustCompile(`^(konghq\.com/(methods|snis|headers\..*)|alb\.ingress\.kubernetes\.io/conditions\..*|haproxy\.org/route-acl)$`)
)

// An annotation is one that a controller may read, and that no plugin has.
type annotation struct {
	key, value string
	// restricts is true if its key speaks of logins or addresses.
	restricts bool
}

// unreadAnnotations returns those of an object, by their keys.
func unreadAnnotations(report *sink.Report) (unread []annotation) {
	for _, l := range dialect.LeftoversOf(report.Origin, report.Facts) {
		if value, ok := report.Origin.Annotations.Lookup(l.Key); ok {
			unread = append(unread, annotation{l.Key, strings.TrimSpace(value), l.Bearing == leftover.Restricts})
		}
	}
	slices.SortFunc(unread, func(a, b annotation) int { return strings.Compare(a.key, b.key) })
	return unread
}

// keepsInside reports whether an annotation has its object served only at an address
// that is not public, or not known to be.
func keepsInside(key, value string) bool {
	if namesEntryPoints(key) {
		return value != "" && !slices.ContainsFunc(entries(value), usualEntryPoint.MatchString)
	}
	return foreign.KeepsInside(key, value)
}

func namesEntryPoints(key string) bool {
	return key == "traefik.ingress.kubernetes.io/router.entrypoints" || key == "traefik.ingress.kubernetes.io/frontend-entry-points"
}

// entries splits a list at commas and spaces.
func entries(value string) []string { return strings.Fields(strings.ReplaceAll(value, ",", " ")) }

// doorsOf returns those of an object that its annotations, its class or its controller stand for.
func (in *input) doorsOf(route *source.IngressValues, unread []annotation) (doors []door) {
	for _, a := range unread {
		switch place, waiver := source.AnnotationExtension(a.key), waiverFor(a.key, a.value); {
		case keepsInside(a.key, a.value):
			doors = append(doors, insideDoor(place, waiver, "the annotation %s: %q may keep it from the public, and the Gateway may not", a.key, a.value))
			in.settle(route, a.key)
		case narrowing.MatchString(a.key) && a.value != "":
			doors = append(doors, door{place: place, why: fmt.Sprintf("the annotation %s keeps some requests from it, and is not modelled", a.key),
				advice: "Add its conditions to the matches, and then delete this filter."})
			in.settle(route, a.key)
		case !a.restricts || namesEntryPoints(a.key):
		case in.waives(waiver):
			in.settle(route, a.key)
		default:
			doors = append(doors, door{place: place, why: fmt.Sprintf("the annotation %s seems to restrict access, and no plugin reads it", a.key), advice: useOwnFilter, waiver: waiver})
		}
	}
	entry := cmp.Or(route.Entry, &source.Entry{})
	class := source.Extension{Kind: kinds.IngressClass.Kind.Kind, Name: entry.Class}
	if foreign.SaysInside(class.Name+" "+entry.Controller) && route.Origin.Annotations.Get("tailscale.com/funnel") != "true" {
		doors = append(doors, insideDoor(class, class.Kind+"/"+class.Name, "its class %q seems to be for the inside only, and the Gateway may not be", class.Name))
	}
	if route.Origin.Group == "route.openshift.io" || strings.Contains(entry.Controller+entry.Class, "openshift") {
		doors = append(doors, shardDoors("the", route.Origin.Labels)...)
		doors = append(doors, shardDoors("its namespace's", source.NewLabels(in.labels[objectID{kinds.Namespace.Kind.Kind, "", route.Origin.Namespace}]))...)
	}
	if isALB(route) {
		doors = in.appendALBDoors(doors, route.Origin, class)
	}
	return slices.DeleteFunc(slices.Concat(doors, in.controllerDoors(route), in.balancerDoors(route)), in.leavesOpen)
}

func (in *input) leavesOpen(d door) bool {
	return d.inside && in.options.Internal || in.waives(d.waiver)
}

// forwardedClients returns a guard for a route whose address list goes by a header. A Gateway
// that does not believe that header would check the load balancer's address, and may admit everybody.
func (in *input) forwardedClients(route *source.IngressValues) []source.Filter {
	var header string
	var lists bool
	for f := range route.AllFilters() {
		if trust, ok := policy.TrustedProxies.Get(f.Policy); ok {
			header = trust.Header
		}
		either, _ := policy.AnyLogin.Get(f.Policy)
		_, isList := policy.AddressList.Get(f.Policy)
		lists = lists || isList && !admitsAll(*f) || either.Addresses != nil
	}
	const waiver = "trusted-proxies"
	if header == "" || !lists || in.waives(waiver) {
		return nil
	}
	return []source.Filter{in.guardOf(door{
		place: source.Extension{Name: waiver}, waiver: waiver,
		why:    fmt.Sprintf("its address list goes by the header %s, and the Gateway may check the load balancer's address instead", header),
		advice: "Have the Gateway believe that header from the same peers, and then delete this filter.",
	})}
}

// shardDoors returns one for each label by which an internal router of OpenShift may pick Routes.
func shardDoors(whose string, labels source.Labels) (doors []door) {
	for key, value := range labels.All() {
		if namesShard.MatchString(key) && foreign.SaysInside(value) {
			doors = append(doors, insideDoor(source.Extension{Kind: "Label", Name: key}, waiverFor(key, value),
				"%s label %s: %q may give it to a router for the inside only, and the Gateway may be public", whose, key, value))
		}
	}
	return doors
}

func insideDoor(place source.Extension, waiver, format string, args ...any) door {
	return door{place: place, why: fmt.Sprintf(format, args...), inside: true, waiver: waiver,
		advice: "Put an address list here, or convert with --internal for a Gateway that only the inside can reach."}
}

// waives reports whether the user has said that something is to close no rule.
func (in *input) waives(name string) bool {
	if name == "" || !slices.Contains(in.options.Waive, name) {
		return false
	}
	in.waived[name] = true
	return true
}

// waiverOf spells an object as [Options.Waive] has it.
func waiverOf(ref source.Ref) string { return strings.Replace(ref.String(), " ", "/", 1) }

// waiverFor spells an annotation or a label with just this value, so that to waive one
// snippet is not to waive all.
func waiverFor(key, value string) string { return key + "@" + rawspec.Digest(value)[:8] }

// unreadWaiver returns that of a guard which is an unread annotation, and its key.
func unreadWaiver(f source.Filter) (waiver, key string) {
	if !f.IsUnread() || f.Extension.Digest == "" {
		return "", ""
	}
	key, isAnnotation := strings.CutPrefix(f.Extension.String(), "annotation ")
	if !isAnnotation {
		return "", ""
	}
	return waiverFor(key, f.Extension.Digest), key
}

// guardOf returns the filter that stands for a door.
func (in *input) guardOf(d door) source.Filter {
	in.doors[&d.place] = d
	return source.Filter{Extension: &d.place}
}

// doubtLoser speaks up for a route that has lost its match to another, although its
// annotations may have it served at an address of its own.
func (in *input) doubtLoser(route, winner *source.IngressValues) {
	placed := slices.ContainsFunc(slices.Concat(in.settled[route.Origin.Ref], in.settled[winner.Origin.Ref]), func(key string) bool { return !albUpkeep.MatchString(key) })
	if in.leftOut[winner.Origin.Ref] || placed || isALB(route) && in.loadBalancerOf(route.Origin) != in.loadBalancerOf(winner.Origin) {
		in.doubts = append(in.doubts, doubtOn(route,
			"it is not converted, since %s has the same host and path; if it is served at another address, convert it by itself with -f", winner.Origin.Ref))
	} else if route.Guarded() && route.Origin != winner.Origin && winner.Origin.Created.IsZero() {
		in.doubts = append(in.doubts, doubtOn(route,
			"it and its guard are not converted, since %s has the same host and path; in a cluster the older wins, which the files do not tell; delete one", winner.Origin.Ref))
	}
}

// doorOf says why a guard closes its rule.
func (in *input) doorOf(f source.Filter) door {
	if d, ok := in.doors[f.Extension]; ok {
		return d
	}
	if f.IsUnread() && f.Extension.Kind == kinds.ConfigMap.Kind.Kind {
		return door{place: *f.Extension, why: fmt.Sprintf("the controller's %s may restrict access to all routes, and was not read", f.Extension),
			advice: "Convert again with --nginx-configmap, or put your controller's own filter here."}
	}
	waiver, _ := unreadWaiver(f)
	return door{place: *f.Extension, why: "the Gateway API has no filter for the guard " + describe.Guard(f), advice: useOwnFilter, waiver: waiver}
}
