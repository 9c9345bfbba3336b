package status

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// maxAddresses is the most that a Gateway's status may list.
const maxAddresses = 16

var programmings = resolve.NewResolvedInput(kinds.Gateway, func(d *source.Draft) (attach.Programming, bool) {
	return attach.ProgrammingFact.Get(d.Facts)
})

// gateways reports on Gateways and ListenerSets.
type gateways struct {
	*settings
	// attached has an index for each kind of route.
	attached []*resolve.Index[[]string]
}

func (s *Sink) addGateways() {
	k := gateways{settings: &s.settings}
	s.description.Inputs = append(s.description.Inputs, programmings)
	for _, r := range s.routes {
		index := resolve.NewIndex(resolve.NewResolvedInput(r, listenersOf), func(keys []string) []string { return keys })
		k.attached, s.description.Inputs = append(k.attached, index), append(s.description.Inputs, index)
	}
	s.description.Subjects = []source.Resource{kinds.GatewayClass, kinds.Gateway, kinds.ListenerSet, kinds.BackendTLSPolicy}
	s.write(kinds.GatewayClass, kinds.GatewayClass, classes{&s.settings})
	s.write(kinds.Gateway, kinds.Gateway, k)
	s.write(kinds.ListenerSet, kinds.ListenerSet, k)
	s.addPolicies(kinds.BackendTLSPolicy)
}

// listenersOf returns a key for each listener that has accepted the route.
func listenersOf(d *source.Draft) (keys []string, ok bool) {
	if _, rejected := rejectionOf(d.Findings, len(d.Routes) == 0); rejected {
		return nil, false
	}
	parents, _ := attach.ParentsFact.Get(d.Facts)
	for _, p := range parents {
		for _, name := range p.Listeners {
			if p.Accepted.Status {
				keys = append(keys, source.JoinID(p.Ref.Kind, cmp.Or(p.Ref.Namespace, d.Origin.Namespace), p.Ref.Name, name))
			}
		}
	}
	return keys, len(keys) > 0
}

func (k gateways) owns(facts source.Attachments) (*attach.Gateway, bool) {
	g, ok := attach.GatewayFact.Get(facts)
	return g, ok && g.Controller == k.controller && !g.Excluded
}

func (k gateways) observe(o *resolve.Object, seen *observation) {
	g, ours := k.owns(o.Facts)
	if !ours {
		return
	}
	for _, l := range g.Listeners {
		if l.Protocol.IsStream() && !slices.Contains(k.features, string(l.Protocol)+"Route") {
			attach.RejectListener(o, l.Name, string(gatewayv1.ListenerReasonUnsupportedProtocol),
				fmt.Sprintf("this controller does not serve the protocol %s; use another", l.Protocol))
		}
	}
	if o.Is(kinds.ListenerSet) {
		seen.gateway, _ = programmings.Get(o, g.Gateway.Namespace, g.Gateway.Name)
	} else if k.published != nil {
		seen.published, _ = k.published.Get(o, k.ingressService.Namespace, k.ingressService.Name)
	}
	seen.attached = make(map[string]int32, len(g.Listeners))
	for _, l := range g.Listeners {
		for _, index := range k.attached {
			seen.attached[l.Name] += int32(index.Len(o, source.JoinID(o.Origin.Kind, o.Origin.Namespace, o.Origin.Name, l.Name)))
		}
	}
}

func (k gateways) want(r *sink.Report, seen *observation) (update, bool) {
	g, ours := k.owns(r.Facts)
	if !ours {
		return nil, false
	}
	isSet, generation := r.Origin.GroupKind() == kinds.ListenerSet.Kind, r.Origin.Generation
	p := seen.gateway
	if !isSet {
		p, _ = attach.ProgrammingFact.Get(r.Facts)
	}
	running, settled := k.delivered(r)
	switch {
	case !g.Accepted.Status && isSet:
		running = g.Accepted
	case !g.Accepted.Status:
		running = fails(gatewayv1.GatewayReasonInvalid, g.Accepted.Message)
	case p.Reason != "" && isSet:
		running = fails(gatewayv1.ListenerSetReasonPending, fmt.Sprintf("%s is not programmed: %s", g.Gateway, p.Message))
	case p.Reason != "":
		running = fails(p.Reason, p.Message)
	case !settled:
		return nil, true // the condition would flap with each edit and each restart
	}

	u := &gatewayUpdate{Conditions: []metav1.Condition{condition(accepted, g.Accepted, generation), condition(programmed, running, generation)}}
	for i := range g.Listeners {
		l := &g.Listeners[i]
		u.Listeners = append(u.Listeners, listenerStatus(g, l, running, seen.attached[l.Name], generation))
	}
	if isSet {
		return u, true
	}
	u.Conditions = append(u.Conditions, condition(resolvedRefs, g.ResolvedRefs, generation))
	if g.InsecureFrontend {
		insecure := attach.Condition{Status: true, Reason: string(gatewayv1.GatewayReasonConfigurationChanged), Message: "clients without a valid certificate are let in"}
		u.Conditions = append(u.Conditions, condition(gatewayv1.GatewayConditionInsecureFrontendValidationMode, insecure, generation))
	}
	u.AttachedListenerSets = new(int32(len(g.ListenerSets)))
	if len(p.Addresses) == 0 && g.Accepted.Status && p.Reason == "" {
		p.Addresses = seen.published
	}
	for _, address := range p.Addresses[:min(len(p.Addresses), maxAddresses)] {
		kind := gatewayv1.HostnameAddressType
		if isIP(address) {
			kind = gatewayv1.IPAddressType
		}
		u.Addresses = append(u.Addresses, gatewayv1.GatewayStatusAddress{Type: &kind, Value: address})
	}
	return u, true
}

// delivered returns the condition Programmed as far as the sinks decide it, and
// false while one of them is still at work.
func (k gateways) delivered(r *sink.Report) (c attach.Condition, settled bool) {
	if failed := errorsIn(r.Findings, func(f source.Finding) bool { return f.Code == source.CodePluginFailed }); len(failed) > 0 {
		return fails(gatewayv1.GatewayReasonInvalid, describe(failed)), true
	}
	sinks, settled := 0, true
	for _, d := range r.Deliveries {
		switch {
		case !slices.Contains(k.programmedBy, d.Sink) && (len(k.programmedBy) > 0 || d.Remote):
			continue
		case d.State == sink.Refused:
			return fails(gatewayv1.GatewayReasonInvalid, d.Error), true
		case d.Error != "":
			return fails(gatewayv1.GatewayReasonPending, d.Error), true
		}
		sinks, settled = sinks+1, settled && d.State == sink.Taken
	}
	if sinks == 0 || sinks < len(k.programmedBy) {
		return fails(gatewayv1.GatewayReasonPending, "the controller lacks the sink that serves listeners; correct its configuration"), true
	}
	return holds(programmed), settled
}

func listenerStatus(g *attach.Gateway, l *attach.Listener, running attach.Condition, routes int32, generation int64) gatewayv1.ListenerStatus {
	switch {
	case l.Conflicted.Status:
		running = fails(l.Conflicted.Reason, l.Conflicted.Message)
	case !l.Accepted.Status:
		running = fails(gatewayv1.ListenerReasonInvalid, l.Accepted.Message)
	case !l.Usable:
		running = fails(gatewayv1.ListenerReasonInvalid, cmp.Or(l.ResolvedRefs.Message, running.Message))
	case !running.Status:
		running = fails(gatewayv1.ListenerReasonPending, running.Message)
	}
	status := gatewayv1.ListenerStatus{Name: gatewayv1.SectionName(l.Name), AttachedRoutes: routes, Conditions: []metav1.Condition{
		condition(accepted, l.Accepted, generation),
		condition(programmed, running, generation),
		condition(resolvedRefs, l.ResolvedRefs, generation),
		condition(gatewayv1.ListenerConditionConflicted, l.Conflicted, generation),
	}}
	if other := overlapping(g, l); other != nil {
		status.Conditions = append(status.Conditions, condition(gatewayv1.ListenerConditionOverlappingTLSConfig, attach.Condition{
			Status: true, Reason: string(gatewayv1.ListenerReasonOverlappingHostnames),
			Message: fmt.Sprintf("the listener %q has the same port and some of the same hostnames, so clients may reuse a connection across the two", other.Name),
		}, generation))
	}
	for _, kind := range l.SupportedKinds {
		status.SupportedKinds = append(status.SupportedKinds, gatewayv1.RouteGroupKind{Group: new(gatewayv1.Group(kind.Group)), Kind: gatewayv1.Kind(kind.Kind)})
	}
	return status
}

// overlapping returns another HTTPS listener of the object on l's port that
// shares a hostname with it.
func overlapping(g *attach.Gateway, l *attach.Listener) *attach.Listener {
	served := func(l *attach.Listener) bool { return l.Protocol == source.HTTPS && l.Accepted.Status }
	for i := range g.Listeners {
		if other := &g.Listeners[i]; other != l && other.Port == l.Port && served(l) && served(other) {
			if _, shared := hostname.Intersect(l.Hostname, other.Hostname); shared {
				return other
			}
		}
	}
	return nil
}

// withdraw resets the status of an object that has lost its class or its
// Gateway. One that has another controller now is left to that.
func (gateways) withdraw(_ update, now *sink.Report) update {
	if now == nil {
		return nil
	}
	if g, ok := attach.GatewayFact.Get(now.Facts); !ok || g.Controller != "" {
		return nil
	}
	u := &gatewayUpdate{}
	for _, kind := range []string{accepted, programmed} {
		c := condition(kind, fails(gatewayv1.GatewayReasonPending, "no controller is responsible for it any more"), now.Origin.Generation)
		c.Status = metav1.ConditionUnknown
		u.Conditions = append(u.Conditions, c)
	}
	return u
}
