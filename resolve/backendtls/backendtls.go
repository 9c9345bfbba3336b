// Package backendtls attaches BackendTLSPolicy objects to the backends of the
// Services that they target, as a typed [reach.Trust].
//
// It is not a standard resolver, because it takes the right to read ConfigMaps.
// Of those it keeps only the certificates under the key "ca.crt".
package backendtls

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

// Attachment is the slot of a backend that the resolver fills.
var Attachment = reach.TrustAttachment

// An Option configures the resolver.
type Option func(*resolver)

// WithoutAncestors leaves the ancestors of each policy's status empty, which saves memory for
// each route in a feed that writes no status.
func WithoutAncestors() Option { return func(r *resolver) { r.noAncestors = true } }

type resolver struct{ noAncestors bool }

// New returns the resolver named "backendtls". It works on the backends of the
// standard resolver "endpoints".
func New(opts ...Option) resolve.Resolver {
	r := &resolver{}
	for _, opt := range opts {
		opt(r)
	}
	inputs := []resolve.Dependency{byService, bundles, portNames}
	if !r.noAncestors {
		inputs = append(inputs, httpUsers, grpcUsers, tlsUsers)
	}
	return resolve.New(resolve.Description{
		Name:     "backendtls",
		Stage:    resolve.StageFinish, // the backends of subsets exist by now
		Inputs:   inputs,
		Subjects: []source.Resource{kinds.Service, kinds.BackendTLSPolicy},
	}, r.resolve)
}

func (r *resolver) resolve(o *resolve.Object) error {
	switch {
	case o.Inactive:
	case o.Is(kinds.Service):
		attachPolicies(o)
	case o.Is(kinds.BackendTLSPolicy):
		if d, ok := definitions.Get(o, o.Origin.Namespace, o.Origin.Name); ok {
			r.report(o, d)
		}
	}
	return nil
}

func attachPolicies(o *resolve.Object) {
	rivals := byService.List(o, serviceKey(o.Origin.Namespace, o.Origin.Name))
	if len(rivals) == 0 {
		return
	}
	for i, item := range o.Items {
		b, ok := item.(*source.Backend)
		if !ok {
			continue
		}
		d := winner(rivals, b.Name, b.PortName)
		if d == nil {
			d = winner(rivals, b.Name, "")
		}
		var astray *source.Problem
		if d == nil {
			d, astray = mistyped(o, rivals)
		}
		if d != nil {
			secured := *b
			policy, _ := d.complete(o)
			policy.Invalid = cmp.Or(astray, policy.Invalid)
			Attachment.Set(&secured.Attachments, policy)
			o.Items[i] = &secured
		}
	}
}

// mistyped returns a policy for a port that the Service lacks. Any port without
// a policy may be the one that was meant.
func mistyped(o *resolve.Object, rivals []*definition) (*definition, *source.Problem) {
	ports, _ := portNames.Get(o, o.Origin.Namespace, o.Origin.Name)
	for _, d := range rivals {
		for _, t := range d.targets {
			if t.service == o.Origin.Name && !slices.Contains(ports, t.port) {
				return d, &source.Problem{Code: source.CodeInvalid, Message: fmt.Sprintf("%s.sectionName: the Service has no port named %q", t.field, t.port)}
			}
		}
	}
	return nil, nil
}

// winner returns the oldest policy that targets just this port, or with an empty
// name the whole Service. An invalid one counts, so that a typo opens nothing.
func winner(rivals []*definition, service, port string) (best *definition) {
	for _, d := range rivals {
		targets := slices.ContainsFunc(d.targets, func(t target) bool { return t.service == service && t.port == port })
		if targets && (best == nil || d.origin.Compare(&best.origin) < 0) {
			best = d
		}
	}
	return best
}
