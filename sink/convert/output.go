package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// An output collects the objects of one round.
type output struct {
	*input
	cautions map[*source.IngressValues]caution

	objects  []Object
	names    map[objectID]int
	grants   map[grant]map[string]bool // the names that each allows
	policies map[objectID]string       // by their spec
	// trusts has the checks of the BackendTLSPolicies, by their Service and its port's name.
	trusts map[objectID]policy.Peer
	// asGRPC has the routes that are written in a GRPCRoute.
	asGRPC   map[*source.IngressValues]bool
	features map[string]bool
	doubts   map[source.Finding]bool
	// written has, for each rule of each route object, the routes that it stands for.
	written map[objectID][][]*source.IngressValues
}

// A caution is what is done about a route that has been found to let requests past a guard.
type caution int

const (
	keepPattern caution = iota + 1 // although a portable prefix is asked for
	closeRule
)

type objectID struct{ kind, namespace, name string }

type grant struct {
	from     source.Kind
	fromName string // of the namespace
	to       source.Kind
	toName   string
}

func newOutput(in *input, cautions map[*source.IngressValues]caution) *output {
	o := &output{
		input: in, cautions: cautions, names: map[objectID]int{}, grants: map[grant]map[string]bool{},
		policies: map[objectID]string{}, trusts: map[objectID]policy.Peer{}, asGRPC: map[*source.IngressValues]bool{}, features: map[string]bool{},
		doubts: map[source.Finding]bool{}, written: map[objectID][][]*source.IngressValues{},
	}
	for _, doubt := range in.doubts {
		o.doubts[doubt] = true
	}
	return o
}

func (o *output) doubt(route *source.IngressValues, format string, args ...any) {
	o.doubts[doubtOn(route, format, args...)] = true
}

// maxName leaves room for suffixes, and for the kind and the namespace in a file's name.
const maxName = 140

// name returns the wanted name, or if that is taken one with a number.
func (o *output) name(kind, namespace, wanted string) string {
	return o.free(objectID{kind, namespace, validName(wanted)}, nil)
}

func validName(wanted string) string {
	if len(wanted) > maxName || validate.Name(wanted) != nil {
		return cmp.Or(slug(wanted), "route")
	}
	return wanted
}

// free is name for one that is known to be valid. The body is as for [output.unused].
func (o *output) free(id objectID, body block) string {
	id.name = o.unused(id, body)
	if o.names[id]++; o.names[id] == 1 {
		return id.name
	}
	id.name += "-" + number(o.names[id])
	return o.free(id, body)
}

// addBeside writes an object under a name that none with another content has, and returns that.
func (o *output) addBeside(h head, key string, body block) (name string) {
	h.name = o.free(objectID{h.kind, h.namespace, validName(h.name)}, body)
	o.objects = append(o.objects, h.withBody(key, body))
	return h.name
}

var (
	serviceKind = source.Kind{Kind: "Service"}
	secretKind  = source.Kind{Kind: "Secret"}
)

// allow has a reference granted, if it leaves its namespace.
func (o *output) allow(from source.Kind, fromNamespace string, to source.Kind, toNamespace, name string) {
	if fromNamespace == toNamespace {
		return
	}
	g := grant{from, fromNamespace, to, toNamespace}
	if o.grants[g] == nil {
		o.grants[g] = map[string]bool{}
	}
	o.grants[g][name] = true
}

// maxGrantees is the API's limit on the objects of one ReferenceGrant.
const maxGrantees = 16

// kindOrder puts what is referred to first, so that nothing fails while it is applied.
var kindOrder = []string{"ReferenceGrant", "ConfigMap", "RoutePolicy", "BackendTLSPolicy", "Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute"}

func (o *output) finish() []Object {
	for _, g := range slices.SortedFunc(maps.Keys(o.grants), func(a, b grant) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		for names := range slices.Chunk(slices.Sorted(maps.Keys(o.grants[g])), maxGrantees) {
			var spec, from, to block
			from.item(fmt.Sprintf("{group: %s, kind: %s, namespace: %s}", scalar(g.from.Group), g.from.Kind, scalar(g.fromName)))
			for _, name := range names {
				to.item(fmt.Sprintf("{group: %s, kind: %s, name: %s}", scalar(g.to.Group), scalar(g.to.Kind), scalar(name)))
			}
			spec.add("from", from)
			spec.add("to", to)
			o.addBeside(head{apiVersion: gatewayGroup + "/v1beta1", kind: "ReferenceGrant", namespace: g.toName, name: slug(g.from.Kind + "s-of-" + g.fromName)}, "spec", spec)
		}
	}
	o.doubtUnlisted()
	slices.SortFunc(o.objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(slices.Index(kindOrder, a.Kind), slices.Index(kindOrder, b.Kind)),
			strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return o.objects
}

// annotationsOf returns those of an object that have a prefix.
func annotationsOf(origin *source.Origin, prefixes ...string) (found map[string]string) {
	for key, value := range origin.Annotations.All() {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			if found == nil {
				found = map[string]string{}
			}
			found[key] = value
		}
	}
	return found
}
