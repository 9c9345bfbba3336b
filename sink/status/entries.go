package status

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// An entryList is a list in a status that controllers share: the parents of a
// route, or the ancestors of a policy. It is atomic, so a write replaces it as
// a whole, and must carry over the entries of others with all their fields.
type entryList struct {
	controller     string
	name, refField string
	limit          int
	owned          conditionTypes
}

// An entry is one of the controller's own.
type entry struct {
	Ref        source.ParentRef
	Conditions []metav1.Condition
}

// An entriesUpdate holds all the controller's entries, ordered by reference.
type entriesUpdate struct {
	Entries []entry
	list    entryList
	// keep are the controller's parents in classes that this feed does not serve.
	// Their entries are another deployment's, or the classes are a slip.
	keep []source.ParentRef
	// held is set by applyTo if the object has such an entry.
	held bool
}

func (l entryList) update(entries []entry) *entriesUpdate {
	slices.SortStableFunc(entries, func(x, y entry) int {
		a, b := x.Ref, y.Ref
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.SectionName, b.SectionName),
			cmp.Compare(a.Port, b.Port), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group))
	})
	return &entriesUpdate{Entries: entries, list: l}
}

func (l entryList) withdraw(update, *sink.Report) update { return l.update(nil) }

func (l entryList) read(obj source.Object) (update, error) {
	var parents []gatewayv1.RouteParentStatus
	switch typed := obj.(type) { // the usual kinds are spared a conversion
	case *gatewayv1.HTTPRoute:
		parents = typed.Status.Parents
	case *gatewayv1.GRPCRoute:
		parents = typed.Status.Parents
	default:
		u, err := source.As[*unstructured.Unstructured](obj)
		if err != nil {
			return nil, err
		}
		for _, raw := range l.stored(u) {
			p, err := l.decodeOwn(raw)
			if err != nil {
				return nil, err
			}
			parents = append(parents, p)
		}
	}
	var own []entry
	for _, p := range parents {
		if string(p.ControllerName) == l.controller {
			own = append(own, entry{parentRef(p.ParentRef), l.owned.of(p.Conditions)})
		}
	}
	return l.update(own), nil
}

func (l entryList) stored(obj *unstructured.Unstructured) []any {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", l.name)
	list, _ := value.([]any)
	return list
}

// decodeOwn returns the zero value for an entry of another controller.
func (l entryList) decodeOwn(raw any) (p gatewayv1.RouteParentStatus, err error) {
	fields, _ := raw.(map[string]any)
	if fields["controllerName"] != l.controller {
		return p, nil
	}
	fields = map[string]any{"controllerName": l.controller, "parentRef": fields[l.refField], "conditions": fields["conditions"]}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &p); err != nil {
		return p, fmt.Errorf("status.%s: %w", l.name, err)
	}
	return p, nil
}

// applyTo keeps each entry in its place, since two controllers that each put
// the list in their own order would never come to rest.
func (u *entriesUpdate) applyTo(obj source.Object) error {
	l, target := u.list, obj.(*unstructured.Unstructured)
	stored, missing := l.stored(target), slices.Clone(u.Entries)
	merged := make([]any, 0, len(stored)+len(missing))
	add := func(e entry, old []metav1.Condition) error {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&gatewayv1.RouteParentStatus{
			ParentRef: parentReference(e.Ref), ControllerName: gatewayv1.GatewayController(l.controller), Conditions: l.owned.merge(old, e.Conditions),
		})
		merged = append(merged, map[string]any{"controllerName": l.controller, l.refField: fields["parentRef"], "conditions": fields["conditions"]})
		return err
	}
	for _, raw := range stored {
		old, err := l.decodeOwn(raw)
		if err != nil {
			return err
		}
		if old.ControllerName == "" || slices.Contains(u.keep, parentRef(old.ParentRef)) {
			merged, u.held = append(merged, raw), u.held || old.ControllerName != ""
		} else if i := slices.IndexFunc(missing, func(e entry) bool { return e.Ref == parentRef(old.ParentRef) }); i >= 0 {
			if err := add(missing[i], old.Conditions); err != nil {
				return err
			}
			missing = slices.Delete(missing, i, i+1)
		}
	}
	room := max(l.limit-len(merged), 0) // others may have filled the list
	for _, e := range missing[:min(len(missing), room)] {
		if err := add(e, nil); err != nil {
			return err
		}
	}
	if len(stored)+len(merged) == 0 {
		return nil
	}
	return unstructured.SetNestedSlice(target.Object, merged, "status", l.name)
}

func parentRef(ref gatewayv1.ParentReference) source.ParentRef {
	return source.ParentRef{
		Group: string(ptr.Deref(ref.Group, gatewayv1.GroupName)), Kind: string(ptr.Deref(ref.Kind, "Gateway")),
		Namespace: string(ptr.Deref(ref.Namespace, "")), Name: string(ref.Name),
		SectionName: string(ptr.Deref(ref.SectionName, "")), Port: ptr.Deref(ref.Port, 0),
	}
}

func parentReference(ref source.ParentRef) gatewayv1.ParentReference {
	return gatewayv1.ParentReference{
		Group: new(gatewayv1.Group(ref.Group)), Kind: new(gatewayv1.Kind(ref.Kind)),
		Namespace: unlessZero(gatewayv1.Namespace(ref.Namespace)), Name: gatewayv1.ObjectName(ref.Name),
		SectionName: unlessZero(gatewayv1.SectionName(ref.SectionName)), Port: unlessZero(ref.Port),
	}
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
