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
	// CoreRedirects writes 301 for 308 and 302 for 303 and 307, which not every controller
	// has. A client may then follow a POST with a GET.
	CoreRedirects bool
	// Internal says that only the inside can reach the Gateway. Without it, the rules of
	// an object with an internal class, scheme or entry point are closed.
	Internal bool
	// Waive names what may restrict access and is not to close any rule, as the comments
	// on those rules spell it: another project's object, an annotation, or a setting.
	Waive []string
	// DefaultCertificate is the Secret, as NAMESPACE/NAME, with which the old controller
	// serves HTTPS for hosts that have none, or [NoCertificate]. While it is empty, a host
	// that ingress-nginx served so is a doubt.
	DefaultCertificate string
}

// NoCertificate says that the hosts without TLS need no HTTPS.
const NoCertificate = "none"

// defaultCertificate returns nil if none is known.
func (o *Options) defaultCertificate() *certificate {
	namespace, name, _ := strings.Cut(o.DefaultCertificate, "/")
	if name == "" {
		return nil
	}
	return &certificate{namespace: namespace, secret: name, borrowed: true}
}

// A Result is the output, and the proof. It is the same for the same input.
type Result struct {
	// Objects are in the order in which to apply them.
	Objects []Object `json:"objects"`
	Proof   Proof    `json:"proof"`

	classes []*class
	added   map[*source.Redirect]bool
	leftOut map[source.Ref]bool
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
	// whole collects what [Converter.Whole] is sent.
	whole *Converter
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
	if c := options.defaultCertificate(); options.DefaultCertificate != "" && options.DefaultCertificate != NoCertificate &&
		(c == nil || validate.Label(c.namespace) != nil || validate.Name(c.secret) != nil) {
		return nil, fmt.Errorf("the default certificate: %q is neither a Secret's NAMESPACE/NAME nor %s", options.DefaultCertificate, NoCertificate)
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

// snapshot returns the feed's items, and those of the whole if it is only a part.
func (c *Converter) snapshot() (own, whole []sink.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.whole != nil {
		whole, _ = c.whole.snapshot()
	}
	return slices.Collect(maps.Values(c.changes)), whole
}

// Convert writes and proves the feed as it is now. It fails if there is nothing to
// convert, if several classes would share an existing Gateway, or if ctx ends.
func (c *Converter) Convert(ctx context.Context) (*Result, error) {
	changes, leftOut := withinWhole(c.snapshot())
	in, err := sortInput(changes, leftOut, &c.options)
	if err != nil {
		return nil, err
	}
	if len(in.classes) == 0 {
		slices.SortFunc(in.doubts, describe.CompareFindings)
		return &Result{Objects: []Object{}, Proof: Proof{Features: []string{}, Differences: []inspect.Difference{}, Doubts: slices.Compact(in.doubts), Notes: []string{}}}, nil
	}
	cautions := map[*source.IngressValues]caution{}
	for { // each round raises a route's caution, and one or two are usual
		out := newOutput(in, cautions)
		for _, class := range in.classes {
			out.addClass(class)
		}
		result := &Result{Objects: out.finish(), classes: in.classes, added: in.added, leftOut: in.leftOut}
		if result.Proof, err = out.prove(ctx, result.Objects); err != nil {
			return nil, err
		}
		if !out.closeDoors(result.Proof.Differences) {
			return result, nil
		}
	}
}
