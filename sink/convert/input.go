package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An input is the feed, sorted by what becomes of each item.
type input struct {
	classes []*class
	// shared has the backends, which every class may lead to.
	shared    []sink.Change
	portNames map[source.BackendID]string
	// h2c has the ports whose appProtocol asks for HTTP/2 in the clear.
	h2c map[source.BackendID]bool
	// missingMirrors has the ports that mirrors name and no Service has.
	missingMirrors map[mirrorPort]bool
	// existing has the listeners and the routes of the Gateway to attach to.
	existing   []sink.Change
	neighbours []*neighbour
	doubts     []source.Finding
	// policies has those of other projects, which stay where they aim.
	policies []sink.Change
	// leftOut has the objects that are in the whole, and not in the part to convert.
	leftOut map[source.Ref]bool
	// present has the routes that are of the Gateway API already, and uses what they and
	// the listeners need each object for.
	present []*source.IngressValues
	uses    map[objectID][]use
	// contents has what the objects of the other written kinds say, and unlisted the kinds
	// that the source may not read.
	contents map[objectID]string
	unlisted map[string]bool
	// trusted names the BackendTLSPolicies by the ports that they cover.
	trusted map[objectID][]string

	options    *Options
	controller newController
	// waived has those of the options' waivers that something in the input goes by.
	waived map[string]bool
	// wide has what acts on whole controllers, and canaries the Ingresses without routes
	// of their own, by their Services.
	wide     []wideObject
	canaries map[objectID][]*neighbour
	// hasGateway says, of the namespaces with routes or Services, whether a mesh's gateway runs there.
	hasGateway map[string]bool
	reports    map[source.Ref]*sink.Report
	// aims has the guards of other projects by what they aim at, with no name for a selector.
	aims  map[objectID][]aim
	doors map[*source.Extension]door
	// added has the redirects that stand for unread annotations.
	added map[*source.Redirect]bool
	// settled has the keys of the unread annotations that have been dealt with.
	settled map[source.Ref][]string
	// classNames has each object's class, paramsRefs the IngressClassParams of each class, and params their specs.
	classNames map[source.Ref]string
	paramsRefs map[string]source.Ref
	params     map[source.Ref]foreign.Content
	albs       map[string]alb
	// labels has those of the IngressClasses and the Namespaces.
	labels map[objectID]labels.Set
	// balancers has the Services of that type, and frontDoors what they put before each controller.
	balancers  []*foreign.Object
	frontDoors map[front][]door
	// annotated has the Services whose annotations are yet to be looked at.
	annotated map[objectID]*foreign.Object
}

// A class is the routes that have one address, and so get one Gateway.
type class struct {
	name    string
	changes []sink.Change
	// routes and streams are those that win.
	routes  []*source.IngressValues
	streams []*source.StreamRoute
	gateway *gateway
	// hosts has those of its routes and their certificates.
	hosts map[string]bool
	// leftOut has other objects' routes for those hosts, which only the proof looks at.
	leftOut []sink.Change
}

func classOf(route *source.IngressValues) string {
	if route.Entry == nil {
		return ""
	}
	return strings.Trim(route.Entry.Class+"-"+route.Entry.Group, "-")
}

func sortInput(changes, leftOut []sink.Change, options *Options) (*input, error) {
	in := &input{
		options: options, waived: map[string]bool{}, hasGateway: map[string]bool{}, canaries: map[objectID][]*neighbour{},
		reports: map[source.Ref]*sink.Report{}, aims: map[objectID][]aim{}, doors: map[*source.Extension]door{},
		added: map[*source.Redirect]bool{}, settled: map[source.Ref][]string{},
		classNames: map[source.Ref]string{}, paramsRefs: map[string]source.Ref{}, params: map[source.Ref]foreign.Content{}, albs: map[string]alb{},
		labels: map[objectID]labels.Set{}, frontDoors: map[front][]door{}, annotated: map[objectID]*foreign.Object{},
		portNames: map[source.BackendID]string{}, h2c: map[source.BackendID]bool{}, leftOut: map[source.Ref]bool{}, uses: map[objectID][]use{},
		contents: map[objectID]string{}, unlisted: map[string]bool{}, trusted: map[objectID][]string{}, missingMirrors: map[mirrorPort]bool{},
	}
	byName, byOrigin := map[string]*class{}, map[source.Ref]*class{}
	others := map[source.Ref]bool{} // objects that are not asked for
	var reports []sink.Change
	for _, change := range changes {
		switch item := change.New.(type) {
		case *source.Backend:
			in.shared, in.portNames[item.BackendID] = append(in.shared, change), item.PortName
			if item.AppProtocol == appProtocolH2C {
				in.h2c[item.BackendID] = true
			}
		case *sink.Report:
			reports, in.reports[item.Origin.Ref] = append(reports, change), item
		case *neighbour:
			in.addNeighbour(item)
		}
		if l := listenerOf(change.New); l.OfGateway() && options.Gateway.Includes(l) && change.Winner == nil {
			in.existing = append(in.existing, change)
		}
		in.addPresent(change.New)
		route := source.RouteOf(change.New)
		if route == nil {
			continue
		}
		entry := cmp.Or(route.Entry, &source.Entry{})
		in.noteRoute(route)
		switch {
		case route.Origin.Group == gatewayGroup, options.IngressClass != "" && entry.Class != options.IngressClass:
			others[route.Origin.Ref] = true
		case route.Unattached != "":
			in.doubts = append(in.doubts, doubtOn(route, "it is not converted, since nothing serves it: %s", route.Unattached))
		case entry.Listener.OfGateway():
			in.doubts = append(in.doubts, doubtOn(route, "it is not converted, since it is attached to %s already", entry.Listener.Gateway))
		default:
			name := classOf(route)
			if byName[name] == nil {
				byName[name] = &class{name: name, hosts: map[string]bool{}}
			}
			byName[name].addHosts(route, byOrigin[route.Origin.Ref] == nil)
			byName[name].changes = append(byName[name].changes, change)
			byOrigin[route.Origin.Ref] = byName[name]
		}
	}
	names := slices.Sorted(maps.Keys(byName))
	for _, change := range reports {
		if r := change.New.(*sink.Report); len(names) == 0 && r.Origin.GroupKind() == kinds.Ingress.Kind && !others[r.Origin.Ref] {
			in.doubts = append(in.doubts, doubtOn(&source.IngressValues{Origin: r.Origin}, "it serves no request, so nothing is written for it"))
		}
	}
	switch {
	case len(names)+len(in.doubts) == 0:
		return nil, ErrNothing
	case len(names) == 0:
		return in, nil
	case len(names) > 1 && options.Gateway.Gateway != "":
		return nil, fmt.Errorf("%w: %q", ErrSeveralClasses, names)
	}
	for _, name := range names {
		in.classes = append(in.classes, byName[name])
	}
	in.findController()
	in.addLeftOut(leftOut, byName)
	for _, change := range slices.Concat(reports, leftOut) {
		if report, ok := change.New.(*sink.Report); ok {
			in.noteALB(report.Origin)
		}
	}
	in.addForeign(changes)
	for _, c := range in.classes {
		in.prepare(c)
		slices.SortFunc(c.routes, func(a, b *source.IngressValues) int {
			return cmp.Or(a.Origin.Compare(b.Origin), cmp.Compare(a.Order, b.Order))
		})
		slices.SortFunc(c.streams, func(a, b *source.StreamRoute) int { return describe.CompareRoutes(a.Values(), b.Values()) })
	}
	for _, change := range reports {
		// An object without routes may have lost them to what is not supported.
		if o := change.New.(*sink.Report).Origin; byOrigin[o.Ref] != nil || !others[o.Ref] && o.Group != gatewayGroup {
			c := cmp.Or(byOrigin[o.Ref], in.classes[0])
			c.changes = append(c.changes, change)
		}
	}
	return in, nil
}

// noteRoute takes from any route, converted or not, what others may depend on.
func (in *input) noteRoute(route *source.IngressValues) {
	in.hasGateway[route.Origin.Namespace] = false // until a Service says so
	if route.Entry != nil && route.Origin.GroupKind() == kinds.Ingress.Kind {
		in.classNames[route.Origin.Ref] = route.Entry.Class
	}
}

// addHosts takes the certificates' from the first route of an object, since all have the same.
func (c *class) addHosts(route *source.IngressValues, first bool) {
	c.hosts[route.Host] = true
	for i := 0; first && i < len(route.TLS); i++ {
		for _, host := range route.TLS[i].Hosts {
			c.hosts[strings.ToLower(host)] = true
		}
	}
}

func (c *class) add(change sink.Change) {
	c.changes = append(c.changes, change)
	if change.Winner != nil {
		return
	}
	switch item := change.New.(type) {
	case *source.IngressValues:
		c.routes = append(c.routes, item)
	case *source.StreamRoute:
		c.streams = append(c.streams, item)
	}
}

func listenerOf(item source.Item) *source.Listener {
	switch item := item.(type) {
	case *source.Entry:
		return item.Listener
	case *source.StreamEntry:
		return item.Listener
	}
	if route := source.RouteOf(item); route != nil && route.Unattached == "" {
		return route.Listener()
	}
	return nil
}

func doubtOn(route *source.IngressValues, format string, args ...any) source.Finding {
	o := route.Origin
	return source.Finding{
		Code: inspect.CodeUnsure, Severity: source.Warning, Message: fmt.Sprintf(format, args...),
		Origin: o.Ref, Field: route.Field, File: o.File, Line: cmp.Or(int(route.Line), o.Line),
	}
}
