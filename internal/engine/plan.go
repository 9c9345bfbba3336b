package engine

import (
	"cmp"
	"fmt"
	"log/slog"
	"reflect"
	"slices"

	"github.com/hashicorp/go-multierror"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// A plan says what happens to the objects of each kind. It does not change.
type plan struct {
	kinds map[source.Kind]*kindPlan
	order []*kindPlan
	specs []*track.Spec
}

type kindPlan struct {
	// resource is the widest form that any plugin asks for.
	resource source.Resource
	adapter  source.Adapter
	// resolvers run on the active objects, and inactiveResolvers on the others.
	resolvers, inactiveResolvers []*resolver
	// The inputs that this kind feeds.
	fromObject, fromAdapted, fromResolved []*track.Spec
}

// unwatched is the plan of a kind that no plugin reads. Its objects can still
// have findings or relayed items.
var unwatched = &kindPlan{}

type resolver struct {
	resolve.Resolver
	resolve.Description
	title  string
	logger *slog.Logger
}

func (p *plan) of(kind source.Kind) *kindPlan { return cmp.Or(p.kinds[kind], unwatched) }

func newPlan(c Config) (*plan, error) {
	p := &plan{kinds: map[source.Kind]*kindPlan{}}
	var errs *multierror.Error
	for _, adapter := range c.Adapters {
		k, err := p.watch(adapter.Resource())
		if err == nil && k.adapter != nil {
			err = fmt.Errorf("%s has two adapters", k.resource.Kind)
		}
		errs = multierror.Append(errs, prefix("adapter", err))
		k.adapter = adapter
	}
	var resolvers []*resolver
	for _, r := range c.Resolvers {
		d := r.Describe()
		if d.Name == "" || slices.ContainsFunc(resolvers, func(r *resolver) bool { return r.Name == d.Name }) {
			errs = multierror.Append(errs, fmt.Errorf("resolver %q: each resolver needs a name of its own", d.Name))
		}
		resolvers = append(resolvers, &resolver{r, d, "resolver " + d.Name, c.Logger.With("resolver", d.Name)})
	}
	slices.SortStableFunc(resolvers, func(a, b *resolver) int { return cmp.Compare(a.Stage, b.Stage) })
	for _, r := range resolvers {
		errs = multierror.Append(errs, prefix(r.title, p.addResolver(r)))
	}
	// Only now is it known which kinds have drafts.
	for _, spec := range p.specs {
		switch k := p.kinds[spec.Resource.Kind]; {
		case k == nil:
		case spec.FromObject != nil:
			k.fromObject = append(k.fromObject, spec)
		case spec.FromAdapted != nil && k.adapter != nil:
			k.fromAdapted = append(k.fromAdapted, spec)
		case spec.FromResolved != nil:
			k.fromResolved = append(k.fromResolved, spec)
		}
	}
	return p, errs.ErrorOrNil()
}

func (p *plan) addResolver(r *resolver) error {
	for _, k := range p.order {
		if k.adapter != nil {
			k.resolvers = append(k.resolvers, r)
		}
	}
	for _, subject := range r.Subjects {
		k, err := p.watch(subject)
		if err != nil {
			return err
		}
		if !slices.Contains(k.resolvers, r) {
			k.resolvers = append(k.resolvers, r)
		}
		if subject.Inactive && !slices.Contains(k.inactiveResolvers, r) {
			k.inactiveResolvers = append(k.inactiveResolvers, r)
		}
	}
	for _, input := range r.Inputs {
		spec := track.SpecOf(input)
		if slices.Contains(p.specs, spec) {
			continue
		}
		p.specs = append(p.specs, spec)
		if spec.FromObject != nil {
			if _, err := p.watch(spec.Resource); err != nil {
				return err
			}
		}
	}
	return nil
}

// watch widens the plan of r's kind so that it serves r too.
func (p *plan) watch(r source.Resource) (*kindPlan, error) {
	if r.Kind.Kind == "" || r.Plural == "" || len(r.Versions) == 0 || (r.Object == nil) != (r.List == nil) {
		return &kindPlan{}, fmt.Errorf("resource %q needs a Kind, a Plural, Versions, and either both of Object and List or neither", r.Kind)
	}
	k := p.kinds[r.Kind]
	if k == nil {
		k = &kindPlan{resource: r}
		p.kinds[r.Kind], p.order = k, append(p.order, k)
		return k, nil
	}
	have := &k.resource
	have.Inactive = have.Inactive || r.Inactive
	have.Optional = have.Optional && r.Optional
	if have.Fields != r.Fields {
		have.Fields = ""
	}
	switch {
	case isMetadata(r) || reflect.TypeOf(r.Object) == reflect.TypeOf(have.Object):
	case isMetadata(*have):
		have.Object, have.List, have.Versions = r.Object, r.List, r.Versions
	default:
		// Two Go types may each lack fields of the other.
		have.Object, have.List = nil, nil
	}
	return k, nil
}

func isMetadata(r source.Resource) bool {
	_, ok := r.Object.(*metav1.PartialObjectMetadata)
	return ok
}

// Watches returns the kinds that the plugins read.
func (e *Engine) Watches() []source.Watch {
	watches := make([]source.Watch, len(e.plan.order))
	for i, k := range e.plan.order {
		watches[i] = source.Watch{Resource: k.resource, Routes: k.adapter != nil}
	}
	return watches
}
