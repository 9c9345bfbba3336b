// Package endpoints checks the Services that routes lead to, and turns Services
// and their EndpointSlices into backends.
//
// Routes read only the Service, so a change to an EndpointSlice re-runs no route.
package endpoints

import (
	"fmt"
	"strconv"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An Option configures the resolver.
type Option func(*resolver)

// WithoutSlices checks Services but watches no EndpointSlices. Backends then
// have cluster IPs and no endpoints.
func WithoutSlices() Option { return func(r *resolver) { r.noSlices = true } }

type resolver struct{ noSlices bool }

// New returns the resolver named "endpoints".
func New(opts ...Option) resolve.Resolver {
	r := &resolver{}
	for _, opt := range opts {
		opt(r)
	}
	inputs := []resolve.Dependency{services}
	if !r.noSlices {
		inputs = append(inputs, slicesByService)
	}
	return resolve.New(resolve.Description{
		Name:     "endpoints",
		Stage:    resolve.StageCheck,
		Inputs:   inputs,
		Subjects: []source.Resource{kinds.Service},
	}, r.resolve)
}

func (r *resolver) resolve(o *resolve.Object) error {
	if o.Is(kinds.Service) {
		r.emitBackends(o)
	}
	if !selection.Excluded(o) {
		r.checkTargets(o)
	}
	return nil
}

func (r *resolver) checkTargets(o *resolve.Object) {
	udp := udpTargets(o)
	for t := range o.Targets() {
		if t.Invalid == nil && (t.Type == source.TargetService || t.Type == source.TargetPodPort || t.Type == "") {
			r.checkTarget(o, t, udp[t])
		}
	}
}

// Input returns what a resolver that calls [Check] must list among its inputs.
func Input() resolve.Dependency { return services }

// Check checks the targets of an object whose kind has no adapter, so that the
// resolver "endpoints" does not run on it.
func Check(o *resolve.Object) { (&resolver{noSlices: true}).checkTargets(o) }

func udpTargets(o *resolve.Object) (targets map[*source.Target]bool) {
	for i := range o.Routes {
		route := &o.Routes[i]
		for j := 0; route.Stream != nil && route.Stream.Protocol == source.ProtocolUDP && j < len(route.Targets); j++ {
			if targets == nil {
				targets = map[*source.Target]bool{}
			}
			targets[&route.Targets[j]] = true
		}
	}
	return targets
}

func (r *resolver) checkTarget(o *resolve.Object, t *source.Target, udp bool) {
	svc, found := services.Get(o, t.Namespace, t.Name)
	if !found {
		if services.Assumed(o) {
			o.Findf(source.Note, source.CodeAssumed, t.Field, "Service %s/%s is assumed to exist; add it to the files to check it", t.Namespace, t.Name)
		} else {
			reject(o, t, "does not exist; create it or correct the name")
		}
		return
	}
	protocol := source.ProtocolTCP
	if udp {
		svc, protocol = svc.forUDP(), source.ProtocolUDP
	}
	if t.Type == source.TargetPodPort {
		number, ok := r.portTo(o, svc, t)
		if !ok {
			reject(o, t, fmt.Sprintf("has no %s port that leads to the pods' port %d; add one", protocol, t.Port))
			return
		}
		t.Type, t.Port = source.TargetService, number
	} else if number, ok := svc.portOf(t); ok {
		t.Port = number
	} else {
		wanted := strconv.Itoa(int(t.Port))
		if t.PortName != "" {
			wanted = strconv.Quote(t.PortName)
		}
		reject(o, t, fmt.Sprintf("has no %s port %s; %s", protocol, wanted, svc.portAdvice()))
		return
	}
	if svc.externalName != "" {
		t.Type = source.TargetExternalName
	}
}

func reject(o *resolve.Object, t *source.Target, why string) {
	t.Invalid = &source.Problem{Code: source.CodeMissingBackend, Message: fmt.Sprintf("Service %s/%s %s", t.Namespace, t.Name, why)}
	o.Findf(source.Error, t.Invalid.Code, t.Field, "%s", t.Invalid.Message).Reason = string(gatewayv1.RouteReasonBackendNotFound)
}
