package convert

import (
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
)

const neighbourItem source.ItemType = "convert-neighbour"

// A neighbour is an object without routes that bears on the output: a class, a canary, one
// whose name the output may want, or what decides whether an existing Gateway takes it.
type neighbour struct {
	ref source.Ref
	// object is nil if its content is all that matters.
	object source.Object
	// content is set for the kinds that are written, and stands for what replacing it would lose.
	content string
	// unlisted has those of them that may not be read in its namespace.
	unlisted []string
	// missingMirrors is set for an object with routes.
	missingMirrors []mirrorPort
}

func (*neighbour) ItemType() source.ItemType { return neighbourItem }
func (n *neighbour) ItemID() string          { return n.ref.ID() }

// writtenKinds are those whose names no route tells.
var writtenKinds = []source.Resource{
	kinds.Optional(kinds.Gateway), kinds.Optional(kinds.ReferenceGrant), kinds.Optional(kinds.BackendTLSPolicy), kinds.Optional(kinds.ConfigMap), kinds.Optional(policy.Resource),
}

func neighbours(r source.Resource) *resolve.Input[neighbour] {
	return resolve.NewInput(r, func(o source.Object) (n neighbour, ok bool) {
		if r.Kind != kinds.ConfigMap.Kind {
			n.object = o
		}
		if slices.ContainsFunc(writtenKinds, func(w source.Resource) bool { return w.Kind == r.Kind }) {
			n.content = contentOf(o)
		}
		return n, true
	})
}

// contentOf leaves out a Gateway's listeners, which go by their hosts.
func contentOf(o source.Object) string {
	u, err := source.As[*unstructured.Unstructured](o)
	if err != nil {
		return err.Error() // which is like no other content
	}
	fields, ok := u.Object["spec"].(map[string]any)
	if !ok {
		fields, _ = u.Object["data"].(map[string]any)
	}
	fields = maps.Clone(fields)
	delete(fields, "listeners")
	delete(fields, "allowedListeners")
	return digestOf(fields)
}

func digestOf(fields map[string]any) string { return rawspec.Digest(foreign.ContentOf(fields)) }

// Resolvers implements [resolve.Bringer]. It brings "convert", which hands the converter the
// classes, the Namespaces, the canaries and the objects of the kinds that it writes.
func (c *Converter) Resolvers() []resolve.Resolver {
	d := resolve.Description{Name: "convert", Stage: resolve.StageFinish + 1, Subjects: append([]source.Resource{
		kinds.Optional(kinds.GatewayClass), kinds.Optional(kinds.IngressClass), classParams("elbv2.k8s.aws", "v1beta1"), classParams("eks.amazonaws.com", "v1"),
		kinds.Optional(kinds.Metadata(kinds.Namespace)),
	}, writtenKinds...)}
	if c.options.Gateway.Gateway != "" {
		d.Subjects = append(d.Subjects, kinds.Gateway, kinds.Metadata(kinds.Namespace))
	}
	inputs := map[source.Kind]*resolve.Input[neighbour]{}
	for _, r := range append(slices.Clip(d.Subjects), kinds.Optional(kinds.Ingress)) {
		inputs[r.Kind] = neighbours(r)
		d.Inputs = append(d.Inputs, inputs[r.Kind])
	}
	d.Inputs = append(d.Inputs, servicePorts)
	return []resolve.Resolver{resolve.New(d, func(o *resolve.Object) error {
		var n neighbour
		if from := inputs[o.Origin.GroupKind()]; from != nil && len(o.Routes) == 0 {
			n, _ = from.Get(o, o.Origin.Namespace, o.Origin.Name)
		}
		for _, r := range writtenKinds {
			if len(o.Routes) > 0 && inputs[r.Kind].Withheld(o, o.Origin.Namespace) {
				n.unlisted = append(n.unlisted, r.Kind.Kind)
			}
		}
		if n.missingMirrors = missingMirrors(o); n.object != nil || n.content != "" || n.unlisted != nil || n.missingMirrors != nil {
			n.ref, o.Items = o.Origin.Ref, append(o.Items, &n)
		}
		return nil
	})}
}

// addNeighbour notes what it says, and keeps for the proof what that must read.
func (in *input) addNeighbour(n *neighbour) {
	if n.content != "" {
		in.contents[idOf(n.ref)] = n.content
	}
	for _, kind := range n.unlisted {
		in.unlisted[kind] = true
	}
	for _, port := range n.missingMirrors {
		in.missingMirrors[port] = true
	}
	switch wanted := in.options.Gateway; n.ref.Kind {
	case paramsKind:
		u, _ := source.As[*unstructured.Unstructured](n.object)
		in.params[source.Ref{Group: n.ref.Group, Kind: paramsKind, Name: n.ref.Name}], _ = u.Object["spec"].(map[string]any)
	case "Gateway":
		if n.ref.Namespace == wanted.Namespace && n.ref.Name == wanted.Gateway {
			in.neighbours = append(in.neighbours, n)
		}
	case "GatewayClass":
		in.neighbours = append(in.neighbours, n)
	case "Namespace", "IngressClass":
		in.labels[idOf(n.ref)] = n.object.GetLabels()
		if n.ref.Kind == "Namespace" && wanted.Gateway != "" {
			in.neighbours = append(in.neighbours, n)
		}
	}
	switch object := n.object.(type) {
	case *networkingv1.IngressClass:
		if p := object.Spec.Parameters; p != nil && p.Kind == paramsKind && p.APIGroup != nil {
			in.paramsRefs[object.Name] = source.Ref{Group: *p.APIGroup, Kind: paramsKind, Name: p.Name}
		}
	case *networkingv1.Ingress:
		in.addCanary(n, &object.Spec)
	case *gatewayv1.BackendTLSPolicy:
		for _, t := range object.Spec.TargetRefs {
			if id := (objectID{string(ptr.Deref(t.SectionName, "")), n.ref.Namespace, string(t.Name)}); string(t.Kind) == serviceKind.Kind {
				in.trusted[id] = append(in.trusted[id], n.ref.Name)
			}
		}
	}
}

// addCanary files an Ingress under its Services, since its requests may be in another's routes.
func (in *input) addCanary(n *neighbour, spec *networkingv1.IngressSpec) {
	add := func(backend *networkingv1.IngressBackend) {
		if backend != nil && backend.Service != nil {
			id := objectID{serviceKind.Kind, n.ref.Namespace, backend.Service.Name}
			in.canaries[id] = append(in.canaries[id], n)
			slices.SortFunc(in.canaries[id], func(a, b *neighbour) int { return strings.Compare(a.ref.Name, b.ref.Name) })
		}
	}
	add(spec.DefaultBackend)
	for _, rule := range spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			add(&path.Backend)
		}
	}
}
