package engine

import (
	"errors"
	"slices"

	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// An object is the engine's unit of work.
type object struct {
	shelf *shelf
	// The base is kept in parts; see base.go.
	origin  *source.Origin
	binding *source.Binding
	rest    *base

	subscriptions track.Subscriptions
	claims        []*claim
	noted         *notes // nil for most

	routesInClaims              int32
	queued, touched, held, gone bool
}

// notes are what is said about an object.
type notes struct {
	findings []source.Finding // from the source, the adapter and the resolvers
	facts    source.Attachments
	// report is what has been logged, counted and sent. It is nil if no sink
	// wants reports and there are no findings.
	report *sink.Report
}

func (o *object) notes() notes {
	if o.noted == nil {
		return notes{}
	}
	return *o.noted
}

func (o *object) setNotes(n notes) {
	if o.noted = nil; n.findings != nil || n.facts != (source.Attachments{}) || n.report != nil {
		o.noted = new(n)
	}
}

func (o *object) name() track.Name {
	return track.Name{Namespace: o.origin.Namespace, Name: o.origin.Name}
}

// An outcome is what one run of the resolvers gives.
type outcome struct {
	offers   []offer
	findings []source.Finding
	facts    source.Attachments
	hold     bool
	// values are those of the kind's fromResolved inputs. Nil keeps the old ones.
	values []inputValue
}

// An offer is an item with its key.
type offer struct {
	item source.Item
	key  source.Key
}

func (o *object) Subscriptions() *track.Subscriptions { return &o.subscriptions }

// Wake queues the object for its resolvers.
func (o *object) Wake() {
	if o.queued {
		return
	}
	o.queued = true
	if s := o.shelf.source; len(o.shelf.plan.fromResolved) > 0 {
		s.urgent = append(s.urgent, o)
	} else {
		s.queued = append(s.queued, o)
	}
}

// maxRounds is far more than any chain of objects that read each other needs.
const maxRounds = 100

var errUnsettled = errors.New("objects that read each other's results keep changing")

// drain runs the resolvers until no object is waiting for them.
func (s *sourceState) drain() {
	for round := 0; len(s.urgent)+len(s.queued) > 0; round++ {
		queue := &s.queued
		if len(s.urgent) > 0 {
			queue = &s.urgent
		}
		objects := *queue
		*queue = nil
		for _, o := range objects {
			switch o.queued = false; {
			case o.gone:
			case round >= maxRounds && queue == &s.urgent:
				b := o.base()
				s.engine.publish(o, o.fallback(&b, errUnsettled, nil))
				o.keep(&b)
			default:
				s.resolve(o)
			}
		}
	}
}

func (s *sourceState) resolve(o *object) {
	s.engine.counts.resolved++
	o.subscriptions.Clear()
	b := o.base()
	s.engine.publish(o, o.outcomeFor(&b))
	o.keep(&b)
}

func (o *object) runResolvers(b *base, skipped []*resolver, at *progress) (*outcome, error) {
	work := &resolve.Object{Draft: b.draft, Inactive: b.mode == inactive, Scope: o.shelf.source.scope}
	work.Routes, work.Items, work.Findings = cloneRoutes(work.Routes), slices.Clone(work.Items), slices.Clone(work.Findings)
	track.Bind(work, &track.Reader{Store: o.shelf.source.store, Subscriber: o})
	k := o.shelf.plan
	for _, r := range [...][]*resolver{active: k.resolvers, inactive: k.inactiveResolvers}[b.mode] {
		if slices.Contains(skipped, r) {
			continue
		}
		*at, work.Logger = progress{r.title, r}, r.logger
		if err := r.Resolve(work); err != nil {
			return nil, err
		}
	}
	*at = progress{step: "reading the plugins' results"}
	return o.outcomeOf(b, work), nil
}

func (o *object) outcomeOf(b *base, work *resolve.Object) *outcome {
	work.Origin = o.origin
	o.takeRoutesFromItems(&work.Draft)
	b.finishRoutes(&work.Draft)
	result := &outcome{
		offers:   make([]offer, 0, len(work.Routes)+len(work.Items)),
		findings: work.Findings, facts: work.Facts, hold: work.Hold,
	}
	for i := range work.Routes {
		route := source.Published(new(work.Routes[i])) // apart, so that one route keeps no others alive
		result.offers = append(result.offers, offer{route, source.KeyOf(route)})
	}
	for _, item := range work.Items {
		if item.ItemType() == sink.ReportItem {
			panic("only the feed makes reports")
		}
		item = source.Published(item)
		result.offers = append(result.offers, offer{item, source.KeyOf(item)})
	}
	for _, spec := range o.shelf.plan.fromResolved {
		var v inputValue
		if b.mode == active || b.mode == inactive && spec.Resource.Inactive {
			v.value, v.present = spec.FromResolved(&work.Draft)
		}
		result.values = append(result.values, v)
	}
	return result
}

// takeRoutesFromItems checks the routes that came as items, as relayed ones do.
// Unlike an adapter's, they keep the order and line that they were given.
func (o *object) takeRoutesFromItems(d *source.Draft) {
	kept := d.Items[:0]
	for _, item := range d.Items {
		if given := source.RouteOf(item); given != nil {
			route := given.Clone()
			route.Origin = o.origin
			if err := route.Normalize(); err != nil {
				d.Findf(source.Error, source.CodeInvalid, route.Field, "%v; the route is dropped until that is corrected", err)
				continue
			}
			item = source.Published(&route)
		}
		kept = append(kept, item)
	}
	d.Items = kept
}
