// Package convert writes Gateway API objects that do what a feed's Ingresses do, and
// proves it.
//
// It works from the resolved routes, so it needs to know no dialect and no adapter.
// It reads its own output back in a feed of its own, and compares the two. Whatever
// it could not keep is in the proof, with a request that shows it. A rule that cannot
// be written safely fails closed. It never writes to a cluster.
package convert

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Options say what to write. Set either GatewayClass or Gateway.
type Options struct {
	// GatewayClass is that of the Gateway which is written for each ingress class.
	GatewayClass string
	// Namespace is where that Gateway goes; by default where most routes are.
	Namespace string
	// Gateway is an existing one to attach to instead. Its Listener is not used.
	Gateway source.ListenerName
	// IngressClass, if set, leaves out the routes of all other classes.
	IngressClass string
	// Portable takes a plain prefix where a regular expression differs from it only
	// in letter case or in what follows within a segment. Guarded paths stay closed.
	Portable bool
	// Experimental allows the fields of the experimental channel.
	Experimental bool
}

// A Result is the output, and the proof. It is the same for the same input.
type Result struct {
	// Objects are in the order in which to apply them.
	Objects []Object `json:"objects"`
	Proof   Proof    `json:"proof"`

	classes []*class
}

// An Object is one manifest.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// YAML is one document, with comments for its reviewer.
	YAML string `json:"yaml"`
}

// YAML returns all objects as one stream.
func (r *Result) YAML() []byte { return join(r.Objects) }

func join(objects []Object) []byte {
	var text bytes.Buffer
	for i, o := range objects {
		if i > 0 {
			text.WriteString("---\n")
		}
		text.WriteString(o.YAML)
	}
	return text.Bytes()
}

// A Proof says how the output, read back without any dialect, compares with the input.
type Proof struct {
	// Rules counts those of the input, and Kept those that no difference or doubt is about.
	Rules int `json:"rules"`
	Kept  int `json:"kept"`
	// Features are what the output needs of a controller beyond the API's core.
	Features []string `json:"features"`
	// Differences each have a request that the two treat differently.
	Differences []inspect.Difference `json:"differences"`
	// Doubts say what could not be compared, or is left to do.
	Doubts []source.Finding `json:"doubts"`
	// Notes say what holds for all routes, such as a controller's defaults.
	Notes []string `json:"notes"`
}

// Exact reports whether there is neither a difference nor a doubt.
func (p *Proof) Exact() bool { return len(p.Differences)+len(p.Doubts) == 0 }

// A Converter is a sink that follows a feed. It is safe for concurrent use, and must
// be made by [New].
type Converter struct {
	options Options

	mu      sync.Mutex
	changes map[source.Key]sink.Change
}

// New checks the options, and returns a converter without routes.
func New(options Options) (*Converter, error) {
	check := func(what, name string, valid func(string) error) error {
		if err := valid(name); name != "" && err != nil {
			return fmt.Errorf("the %s: %w", what, err)
		}
		return nil
	}
	g := options.Gateway
	switch {
	case (options.GatewayClass == "") == (g.Gateway == ""):
		return nil, errors.New("name either a GatewayClass for a new Gateway, or an existing Gateway")
	case g.Gateway != "" && (g.Namespace == "" || g.Listener != "" || options.Namespace != ""):
		return nil, errors.New("name an existing Gateway by its namespace and name alone")
	}
	err := cmp.Or(check("GatewayClass", options.GatewayClass, validate.Name), check("Gateway", g.Gateway, validate.Name),
		check("Gateway's namespace", options.Namespace+g.Namespace, validate.Label))
	if err != nil {
		return nil, err
	}
	return &Converter{options: options, changes: map[source.Key]sink.Change{}}, nil
}

// Needs implements [sink.Needer].
func (*Converter) Needs() sink.Needs {
	return sink.Needs{AllClaims: true, Items: []source.ItemType{
		source.RouteItem, source.StreamItem, source.EntryItem, source.StreamEntryItem, source.BackendItem, sink.ReportItem, neighbourItem, foreign.Item,
	}}
}

// Apply implements [sink.Sink].
func (c *Converter) Apply(_ context.Context, b *sink.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b.Complete {
		c.changes = make(map[source.Key]sink.Change, len(b.Changes))
	}
	for _, change := range b.Changes {
		if change.Old = nil; change.New == nil {
			delete(c.changes, change.Key)
		} else {
			c.changes[change.Key] = change
		}
	}
	return nil
}

// The errors of [Converter.Convert] that come from its input.
var (
	ErrNothing        = errors.New("there is no route of an ingress class to convert")
	ErrSeveralClasses = errors.New("ingress classes have an address each, and must not come to share a Gateway's")
)

// maxRounds bounds how often rules are closed, and the output written again.
const maxRounds = 4

// Convert writes and proves the feed as it is now. It fails if there is nothing to
// convert, if several classes would share an existing Gateway, or if ctx ends.
func (c *Converter) Convert(ctx context.Context) (*Result, error) {
	c.mu.Lock()
	changes := slices.Collect(maps.Values(c.changes))
	c.mu.Unlock()
	in, err := sortInput(changes, &c.options)
	if err != nil {
		return nil, err
	}
	if len(in.classes) == 0 {
		slices.SortFunc(in.doubts, describe.CompareFindings)
		return &Result{Objects: []Object{}, Proof: Proof{Features: []string{}, Differences: []inspect.Difference{}, Doubts: slices.Compact(in.doubts), Notes: []string{}}}, nil
	}
	closed := map[*source.IngressValues]bool{}
	for round := 1; ; round++ {
		out := newOutput(in, &c.options, closed)
		for _, class := range in.classes {
			out.addClass(class)
		}
		result := &Result{Objects: out.finish(), classes: in.classes}
		if result.Proof, err = out.prove(ctx, result.Objects); err != nil {
			return nil, err
		}
		if round == maxRounds || !out.closeDoors(result.Proof.Differences) {
			return result, nil
		}
	}
}

// An input is the feed, sorted by what becomes of each item.
type input struct {
	classes []*class
	// shared has the backends, which every class may lead to.
	shared []sink.Change
	// existing has the listeners and the routes of the Gateway to attach to.
	existing   []sink.Change
	neighbours []*neighbour
	doubts     []source.Finding
	// policies has those of other projects, which stay where they aim.
	policies []sink.Change
}

// A class is the routes that have one address, and so get one Gateway.
type class struct {
	name    string
	changes []sink.Change
	// routes and streams are those that win.
	routes  []*source.IngressValues
	streams []*source.StreamRoute
	gateway *gateway
}

func sortInput(changes []sink.Change, options *Options) (*input, error) {
	in, byName, byOrigin := &input{}, map[string]*class{}, map[source.Ref]*class{}
	others := map[source.Ref]bool{} // objects that are not asked for
	var reports []sink.Change
	for _, change := range changes {
		switch item := change.New.(type) {
		case *source.Backend:
			in.shared = append(in.shared, change)
		case *sink.Report:
			reports = append(reports, change)
		case *neighbour:
			in.neighbours = append(in.neighbours, item)
		}
		if l := listenerOf(change.New); l.OfGateway() && options.Gateway.Includes(l) && change.Winner == nil {
			in.existing = append(in.existing, change)
		}
		route := source.RouteOf(change.New)
		if route == nil {
			continue
		}
		entry := cmp.Or(route.Entry, &source.Entry{})
		switch {
		case route.Origin.Group == gatewayGroup, options.IngressClass != "" && entry.Class != options.IngressClass:
			others[route.Origin.Ref] = true
		case route.Unattached != "":
			in.doubts = append(in.doubts, doubtOn(route, "it is not converted, since nothing serves it: %s", route.Unattached))
		case entry.Listener.OfGateway():
			in.doubts = append(in.doubts, doubtOn(route, "it is not converted, since it is attached to %s already", entry.Listener.Gateway))
		default:
			name := strings.Trim(entry.Class+"-"+entry.Group, "-")
			if byName[name] == nil {
				byName[name] = &class{name: name}
			}
			byName[name].add(change)
			byOrigin[route.Origin.Ref] = byName[name]
		}
	}
	names := slices.Sorted(maps.Keys(byName))
	for _, change := range reports {
		if r := change.New.(*sink.Report); len(names) == 0 && r.Origin.GroupKind() == kinds.Ingress.Kind && !others[r.Origin.Ref] {
			in.doubts = append(in.doubts, doubtOn(&source.IngressValues{Origin: r.Origin}, "it serves no request, so nothing is written for it"))
		}
	}
	switch {
	case len(names)+len(in.doubts) == 0:
		return nil, ErrNothing
	case len(names) == 0:
		return in, nil
	case len(names) > 1 && options.Gateway.Gateway != "":
		return nil, fmt.Errorf("%w: %q", ErrSeveralClasses, names)
	}
	in.addForeign(changes)
	for _, name := range names {
		c := byName[name]
		slices.SortFunc(c.routes, func(a, b *source.IngressValues) int {
			return cmp.Or(a.Origin.Compare(b.Origin), cmp.Compare(a.Order, b.Order))
		})
		slices.SortFunc(c.streams, func(a, b *source.StreamRoute) int { return describe.CompareRoutes(a.Values(), b.Values()) })
		in.classes = append(in.classes, c)
	}
	for _, change := range reports {
		// An object without routes may have lost them to what is not supported.
		if o := change.New.(*sink.Report).Origin; byOrigin[o.Ref] != nil || !others[o.Ref] && o.Group != gatewayGroup {
			c := cmp.Or(byOrigin[o.Ref], in.classes[0])
			c.changes = append(c.changes, change)
		}
	}
	return in, nil
}

func (c *class) add(change sink.Change) {
	c.changes = append(c.changes, change)
	if change.Winner != nil {
		return
	}
	switch item := change.New.(type) {
	case *source.IngressValues:
		c.routes = append(c.routes, item)
	case *source.StreamRoute:
		c.streams = append(c.streams, item)
	}
}

func listenerOf(item source.Item) *source.Listener {
	switch item := item.(type) {
	case *source.Entry:
		return item.Listener
	case *source.StreamEntry:
		return item.Listener
	}
	if route := source.RouteOf(item); route != nil && route.Unattached == "" {
		return route.Listener()
	}
	return nil
}

func doubtOn(route *source.IngressValues, format string, args ...any) source.Finding {
	o := route.Origin
	return source.Finding{
		Code: inspect.CodeUnsure, Severity: source.Warning, Message: fmt.Sprintf(format, args...),
		Origin: o.Ref, Field: route.Field, File: o.File, Line: cmp.Or(int(route.Line), o.Line),
	}
}
