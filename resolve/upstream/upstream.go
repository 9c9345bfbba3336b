// Package upstream attaches the settings of ApisixUpstream objects to backends,
// as a typed [reach.Policy].
//
// A policy has the namespace and name of its Service. It may also divide the
// Service's pods into subsets, each a backend of its own, which routes select
// with [SubsetsAnnotation]. A setting that is wrong is a finding on the policy
// and is left out; the others apply, and the endpoints are never held back.
package upstream

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

// Resource describes ApisixUpstream. Do not change this variable.
var Resource = source.Resource{
	Kind:     source.Kind{Group: "apisix.apache.org", Kind: "ApisixUpstream"},
	Plural:   "apisixupstreams",
	Versions: []string{"v2", "v2beta3", "v1"},
}

// Fact names a policy. It is in the report of each policy that the resolver
// has taken up, and in that of the Service that it governs.
var Fact = source.NewAttachment[source.Ref]("upstream-policy")

// Of returns the policy that the resolver has given a backend, or the zero one.
func Of(b *source.Backend) reach.Policy { return reach.Of(b) }

// An Option configures the resolver.
type Option func(*resolver)

// WithSubsets turns subsets on. The feed then watches the metadata of Pods, to
// match their labels. Without it, a target that selects a subset is invalid.
func WithSubsets() Option { return func(r *resolver) { r.subsets = true } }

// WithClass leaves alone the policies whose ingressClassName names another
// class. By default that field is ignored.
func WithClass(name string) Option { return func(r *resolver) { r.class = name } }

type resolver struct {
	subsets bool
	class   string

	policies *resolve.Input[*definition]
	// subsetNames is all that routes read, so that other edits re-run none.
	subsetNames *resolve.Input[[]string]
}

// New returns the resolver named "upstream-policy". It works on the backends of
// the standard resolver "endpoints".
func New(opts ...Option) resolve.Resolver {
	r := &resolver{}
	for _, opt := range opts {
		opt(r)
	}
	r.policies = resolve.NewInput(Resource, r.read)
	r.subsetNames = resolve.NewInput(Resource, r.readSubsetNames)
	inputs := []resolve.Dependency{r.policies, services}
	if r.subsets {
		inputs = append(inputs, r.subsetNames, podLabels)
	}
	return scoped{class: r.class, Resolver: resolve.New(resolve.Description{
		Name: "upstream-policy",
		// Backends exist by now, and those of subsets will for StageFinish.
		Stage:    resolve.StageCheck + 1,
		Inputs:   inputs,
		Subjects: []source.Resource{kinds.Service, Resource},
	}, r.resolve)}
}

func (r *resolver) read(obj *unstructured.Unstructured) (*definition, bool) {
	d := define(obj.Object["spec"])
	return d, r.class == "" || d.class == "" || d.class == r.class
}

func (r *resolver) resolve(o *resolve.Object) error {
	isService := o.Is(kinds.Service)
	if isService || o.Is(Resource) {
		switch d, found := r.policies.Get(o, o.Origin.Namespace, o.Origin.Name); {
		case !found:
		case isService:
			r.govern(o, d)
		default:
			r.review(o, d)
		}
	}
	r.selectSubsets(o)
	return nil
}

// govern puts the policy on a Service's backends, and adds those of its subsets.
func (r *resolver) govern(o *resolve.Object, d *definition) {
	if d.isExternal {
		return
	}
	ref := o.Origin.Ref
	ref.Group, ref.Kind = Resource.Kind.Group, Resource.Kind.Kind
	Fact.Set(&o.Facts, ref)

	var narrowed []source.Item
	for i, item := range o.Items {
		plain, ok := item.(*source.Backend)
		if !ok {
			continue
		}
		backend := *plain
		reach.Attachment.Set(&backend.Attachments, d.policyOf(backend.Port))
		o.Items[i] = &backend
		if r.subsets {
			narrowed = append(narrowed, narrow(o, &backend, d.subsets)...)
		}
	}
	o.Items = append(o.Items, narrowed...)
}

// review reports on the policy itself.
func (r *resolver) review(o *resolve.Object, d *definition) {
	Fact.Set(&o.Facts, o.Origin.Ref)
	o.Findings = append(o.Findings, d.findings...)
	if d.isExternal {
		o.Items = append(o.Items, externalBackend(o, d))
		return
	}
	checkService(o, d)
	if len(d.subsets) > 0 && !r.subsets {
		o.Findf(source.Warning, source.CodeUnsupported, "spec.subsets", "%s", subsetsAreOff)
	}
}
