package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// An object is the engine's unit of work.
type object struct {
	shelf *shelf
	base
	subscriptions track.Subscriptions

	claims   []*claim
	findings []source.Finding // from the source, the adapter and the resolvers
	facts    source.Attachments
	// report is what has been logged, counted and sent. It is nil if no sink
	// wants reports and there are no findings.
	report *sink.Report

	// Mostly the resolvers add nothing to the routes but an entry. The adapter's
	// copy is then not kept, and routesInClaims says how many it had.
	routesInClaims              int32
	queued, touched, held, gone bool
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
				s.engine.publish(o, o.fallback(errUnsettled))
			default:
				s.resolve(o)
			}
		}
	}
}

func (s *sourceState) resolve(o *object) {
	s.engine.counts.resolved++
	o.subscriptions.Clear()
	o.draft.Routes, o.routesInClaims = o.adaptedRoutes(), 0
	var result *outcome
	step := "the adapter"
	err := guard(s.logger, func() (err error) {
		result, err = o.runResolvers(&step)
		return err
	})
	if err != nil {
		s.engine.publish(o, o.fallback(fmt.Errorf("%s failed: %w", step, err)))
		return
	}
	s.engine.publish(o, result)
	if o.claimsHoldRoutes() {
		o.draft.Routes, o.routesInClaims = nil, int32(len(o.draft.Routes))
	}
}

// runResolvers keeps the name of the step that it is at in step, for a failure.
func (o *object) runResolvers(step *string) (*outcome, error) {
	if o.adaptErr != nil {
		return nil, errors.New(*o.adaptErr)
	}
	work := &resolve.Object{Draft: o.draft, Inactive: o.mode == inactive}
	work.Routes, work.Items, work.Findings = cloneRoutes(work.Routes), slices.Clone(work.Items), slices.Clone(work.Findings)
	track.Bind(work, &track.Reader{Store: o.shelf.source.store, Subscriber: o})
	k := o.shelf.plan
	for _, r := range [...][]*resolver{active: k.resolvers, inactive: k.inactiveResolvers}[o.mode] {
		*step, work.Logger = r.title, r.logger
		if err := r.Resolve(work); err != nil {
			return nil, err
		}
	}
	*step = "reading the plugins' results"
	return o.outcomeOf(work), nil
}

func (o *object) outcomeOf(work *resolve.Object) *outcome {
	work.Origin = o.draft.Origin
	o.takeRoutesFromItems(&work.Draft)
	o.finishRoutes(&work.Draft)
	result := &outcome{
		offers:   make([]offer, 0, len(work.Routes)+len(work.Items)),
		findings: work.Findings, facts: work.Facts, hold: work.Hold,
	}
	for i := range work.Routes {
		route := new(work.Routes[i]) // apart, so that one route keeps no others alive
		result.offers = append(result.offers, offer{route, source.KeyOf(route)})
	}
	for _, item := range work.Items {
		if item.ItemType() == sink.ReportItem {
			panic("only the feed makes reports")
		}
		result.offers = append(result.offers, offer{item, source.KeyOf(item)})
	}
	for _, spec := range o.shelf.plan.fromResolved {
		var v inputValue
		if o.mode == active || o.mode == inactive && spec.Resource.Inactive {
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
		if given, ok := item.(*source.IngressValues); ok {
			route := given.Clone()
			route.Origin = o.draft.Origin
			if err := route.Normalize(); err != nil {
				d.Findf(source.Error, source.CodeInvalid, route.Field, "%v; the route is dropped until that is corrected", err)
				continue
			}
			item = &route
		}
		kept = append(kept, item)
	}
	d.Items = kept
}

// fallback is the outcome when a plugin has failed. The object keeps what it
// had won, so that no rival inherits it, but its routes lead nowhere.
func (o *object) fallback(err error) *outcome {
	o.draft.Routes, o.routesInClaims = o.adaptedRoutes(), 0
	problem := &source.Problem{Code: source.CodePluginFailed, Message: err.Error()}
	d := source.Draft{Findings: slices.Clone(o.draft.Findings)}
	d.Findf(source.Error, source.CodePluginFailed, "", "%v; requests for the routes that this object held fail until it or the plugin is corrected", err)
	result := &outcome{findings: d.Findings, facts: o.facts, hold: o.held}
	for _, c := range o.claims {
		if !o.shelf.source.engine.election.won(c) {
			continue
		}
		item := c.item
		if held, ok := item.(*source.IngressValues); ok {
			route := held.Clone()
			route.Filters = nil
			for i := range route.Targets {
				route.Targets[i].Invalid = problem
			}
			item = &route
		}
		result.offers = append(result.offers, offer{item, source.KeyOf(item)})
	}
	return result
}

// claimsHoldRoutes reports whether adaptedRoutes can do without the draft's.
func (o *object) claimsHoldRoutes() bool {
	if len(o.draft.Routes) == 0 || len(o.claims) < len(o.draft.Routes) {
		return false
	}
	var bare source.IngressValues
	for i := range o.draft.Routes {
		route, ok := o.claims[i].item.(*source.IngressValues)
		if !ok {
			return false
		}
		bare = *route
		if bare.Entry = nil; !reflect.DeepEqual(&bare, &o.draft.Routes[i]) {
			return false
		}
	}
	return true
}

// adaptedRoutes returns the adapter's routes, from the claims if need be.
func (o *object) adaptedRoutes() []source.IngressValues {
	if o.routesInClaims == 0 {
		return o.draft.Routes
	}
	routes := make([]source.IngressValues, o.routesInClaims)
	for i := range routes {
		routes[i] = *o.claims[i].item.(*source.IngressValues)
		routes[i].Entry = nil
	}
	return routes
}
