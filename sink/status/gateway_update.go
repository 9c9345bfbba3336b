package status

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var (
	gatewayConditions  = conditionTypes{accepted, programmed, resolvedRefs, string(gatewayv1.GatewayConditionInsecureFrontendValidationMode)}
	listenerConditions = conditionTypes{accepted, programmed, resolvedRefs, string(gatewayv1.ListenerConditionConflicted), string(gatewayv1.ListenerConditionOverlappingTLSConfig)}
)

// A gatewayUpdate is for a Gateway, or for a ListenerSet, whose status has some
// of the same fields.
type gatewayUpdate gatewayv1.GatewayStatus

func gatewayStatus(obj source.Object) (gatewayv1.GatewayStatus, error) {
	_, isSet := obj.(*gatewayv1.ListenerSet)
	if !isSet && obj.GetObjectKind().GroupVersionKind().Kind != kinds.ListenerSet.Kind.Kind {
		g, err := source.As[*gatewayv1.Gateway](obj)
		return g.Status, err
	}
	set, err := source.As[*gatewayv1.ListenerSet](obj)
	status := gatewayv1.GatewayStatus{Conditions: set.Status.Conditions}
	for _, l := range set.Status.Listeners {
		status.Listeners = append(status.Listeners, gatewayv1.ListenerStatus(l))
	}
	return status, err
}

func (gateways) read(obj source.Object) (update, error) {
	status, err := gatewayStatus(obj)
	status.Conditions, status.Listeners = gatewayConditions.of(status.Conditions), slices.Clone(status.Listeners)
	for i := range status.Listeners {
		l := &status.Listeners[i]
		if l.Conditions = listenerConditions.of(l.Conditions); len(l.SupportedKinds) == 0 {
			l.SupportedKinds = nil
		}
	}
	return (*gatewayUpdate)(&status), err
}

func (u *gatewayUpdate) applyTo(obj source.Object) error {
	stored, err := gatewayStatus(obj)
	if err != nil {
		return err
	}
	status := gatewayv1.GatewayStatus(*u)
	status.Conditions, status.Listeners = gatewayConditions.merge(stored.Conditions, u.Conditions), slices.Clone(u.Listeners)
	for i := range status.Listeners {
		l := &status.Listeners[i]
		var old []metav1.Condition
		if at := slices.IndexFunc(stored.Listeners, func(s gatewayv1.ListenerStatus) bool { return s.Name == l.Name }); at >= 0 {
			old = stored.Listeners[at].Conditions
		}
		if l.Conditions = listenerConditions.merge(old, l.Conditions); l.SupportedKinds == nil {
			l.SupportedKinds = []gatewayv1.RouteGroupKind{} // older CRDs require the field
		}
	}
	switch obj := obj.(type) {
	case *gatewayv1.Gateway:
		obj.Status = status
	case *gatewayv1.ListenerSet:
		obj.Status = gatewayv1.ListenerSetStatus{Conditions: status.Conditions}
		for _, l := range status.Listeners {
			obj.Status.Listeners = append(obj.Status.Listeners, gatewayv1.ListenerEntryStatus(l))
		}
	}
	return nil
}
