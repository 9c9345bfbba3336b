package attach

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// Reject refuses a Gateway or a ListenerSet for a cause that only the program
// that implements it can know, such as an address of the wrong type. Its entries
// go, a finding is added, and [GatewayFact] is brought up to date. It does
// nothing for other objects, or for one that is excluded or already refused. The
// caller's stage must come after StageAttach.
func Reject(o *resolve.Object, field, reason, message string) {
	if g, ok := editable(o); ok && g.refusal == nil {
		g.refuse(o, source.CodeInvalid, field, fails(reason, message))
		g.publish(o)
	}
}

// RejectListener is [Reject] for one accepted listener, as when its port is taken.
func RejectListener(o *resolve.Object, name, reason, message string) {
	g, ok := editable(o)
	if !ok {
		return
	}
	i := slices.IndexFunc(g.Listeners, func(l Listener) bool { return l.Name == name && l.Accepted.Status })
	if i < 0 {
		return
	}
	code := source.CodeInvalid
	if reason == string(gatewayv1.ListenerReasonPortUnavailable) {
		code = source.CodeConflict
	}
	g.Listeners[i].Accepted = fails(reason, message)
	if reason == string(gatewayv1.ListenerReasonUnsupportedProtocol) {
		g.Listeners[i].SupportedKinds, code = nil, source.CodeUnsupported
	}
	o.Findf(source.Error, code, listenerField(i), "%s", message).Reason = reason
	g.publish(o)
}

// editable returns a copy of a served object's [GatewayFact], with listeners of
// its own, to change and publish again.
func editable(o *resolve.Object) (*Gateway, bool) {
	old, ok := GatewayFact.Get(o.Facts)
	if !ok || old.Excluded {
		return nil, false
	}
	g := *old
	g.Listeners = slices.Clone(g.Listeners)
	return &g, true
}
