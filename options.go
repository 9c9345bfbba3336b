package routefeed

import (
	"errors"
	"fmt"
	"log/slog"
	"path"
	"reflect"
	"slices"
	"strconv"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed/internal/engine"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// An Option configures a [Feed].
type Option func(*settings)

type settings struct {
	engine.Config
	bare    bool
	without []string
	// unwanted are resolvers not to bring, whether or not any plugin would.
	unwanted     []string
	vocabularies []dialect.Vocabulary
	errs         *multierror.Error
}

func (s *settings) fail(err error) { s.errs = multierror.Append(s.errs, err) }

// From adds a source. A feed needs at least one.
func From(src source.Source, opts ...SourceOption) Option {
	return func(s *settings) {
		if src == nil {
			s.fail(errors.New("a source is nil"))
			return
		}
		part := engine.Source{Source: src}
		for _, opt := range opts {
			opt.applyToSource(&part)
		}
		s.Sources = append(s.Sources, part)
	}
}

// To adds a sink. A sink that is also a [resolve.Resolver] takes that role too,
// which is how a plugin that writes to a cluster sees what is there. The feed also
// adds what the sink brings; see [sink.Bringer] and [resolve.Bringer].
func To(dst sink.Sink, opts ...SinkOption) Option {
	return func(s *settings) {
		if dst == nil {
			s.fail(errors.New("a sink is nil"))
			return
		}
		part := engine.Sink{Sink: dst}
		for _, opt := range opts {
			opt.applyToSink(&part)
		}
		s.Sinks = append(s.Sinks, part)
		if r, ok := dst.(resolve.Resolver); ok {
			s.Resolvers = append(s.Resolvers, r)
		}
		if bringer, ok := dst.(sink.Bringer); ok {
			for _, brought := range bringer.Sinks() {
				To(brought)(s)
			}
		}
	}
}

// Adapt adds adapters. Each replaces the standard one for its kind. One that is
// also a [resolve.Resolver] takes that role too.
func Adapt(adapters ...source.Adapter) Option {
	return func(s *settings) {
		if slices.Contains(adapters, nil) {
			s.fail(errors.New("an adapter is nil"))
			return
		}
		s.Adapters = append(s.Adapters, adapters...)
		for _, a := range adapters {
			if r, ok := a.(resolve.Resolver); ok {
				s.Resolvers = append(s.Resolvers, r)
			}
		}
	}
}

// Resolve adds resolvers. Each replaces the standard one of its name; others
// run after the standard ones of their stage.
func Resolve(resolvers ...resolve.Resolver) Option {
	return func(s *settings) {
		if slices.Contains(resolvers, nil) {
			s.fail(errors.New("a resolver is nil"))
			return
		}
		s.Resolvers = append(s.Resolvers, resolvers...)
	}
}

// Without leaves out standard plugins, and so the need for rights to what they
// read. The adapters are "ingress", "httproute" and "grpcroute", and "tlsroute",
// "tcproute" and "udproute", which go with "attach"; the resolvers
// are "class", "attach", "grant" and "endpoints". It also takes the name of a
// resolver that a plugin brings, as a proxy does "backendtls".
func Without(names ...string) Option {
	return func(s *settings) { s.without = append(s.without, names...) }
}

// Bare leaves out all standard plugins.
func Bare() Option { return func(s *settings) { s.bare = true } }

// WithLogger sets the logger, of which each plugin gets a child. The default is
// slog.Default. New errors and warnings among the findings are logged at level
// Warn and notes at Debug, with the [source.Finding] as attribute "finding". A
// guard that a sink cannot apply is logged at Error. Its handler must not call the feed.
func WithLogger(logger *slog.Logger) Option { return func(s *settings) { s.Logger = logger } }

// WithElector has leader-only sinks run only while this replica leads. Without
// an elector they always run.
func WithElector(elector sink.Elector) Option { return func(s *settings) { s.Elector = elector } }

// A SourceOption configures one source; see [Named] and [Optional].
type SourceOption interface{ applyToSource(*engine.Source) }

// A SinkOption configures one sink; see [Named], [Filter] and [BehindController].
type SinkOption interface{ applyToSink(*engine.Sink) }

// Named names a source or a sink. The default is the name of its package, such
// as "kube", with "-2" and so on for further ones. Records carry their source's
// name and remote sinks store it, so name your sources if there are several.
type Named string

func (n Named) applyToSource(s *engine.Source) { s.Name = string(n) }
func (n Named) applyToSink(s *engine.Sink)     { s.Name = string(n) }

// Optional lets the feed start without the source, once that has failed or
// taken ten seconds. The feed keeps trying, and meanwhile no sink prunes what
// came from it.
func Optional() SourceOption { return optional{} }

type optional struct{}

func (optional) applyToSource(s *engine.Source) { s.Optional = true }

// Filter gives a sink only the items for which keep returns true. It sees items
// of every type that the sink asks for, after the election: a winner that it
// leaves out is not replaced by a loser. It must be a quick, pure function.
func Filter(keep func(source.Item) bool) SinkOption { return filter{keep, "in code"} }

type filter struct {
	keep func(source.Item) bool
	name string
}

func (f filter) applyToSink(s *engine.Sink) {
	if s.Filter, s.FilterName = f.keep, f.name; f.keep == nil {
		s.FilterName = ""
	}
}

// BehindController says that the sink's requests have passed the controller that
// enforces the routes' guards, and can reach it in no other way. The sink then
// gets the routes without them. Other sinks are not affected.
func BehindController() SinkOption { return behindController{} }

type behindController struct{}

func (behindController) applyToSink(s *engine.Sink) { s.Unguarded = true }

// nameParts gives every source and sink a name of its own.
func (s *settings) nameParts() {
	var sources, sinks []namedPart
	for i := range s.Sources {
		sources = append(sources, namedPart{&s.Sources[i].Name, s.Sources[i].Source})
	}
	for i := range s.Sinks {
		sinks = append(sinks, namedPart{&s.Sinks[i].Name, s.Sinks[i].Sink})
	}
	s.name("source", sources)
	s.name("sink", sinks)
}

type namedPart struct {
	name   *string
	plugin any
}

func (s *settings) name(role string, parts []namedPart) {
	taken := map[string]bool{}
	for _, p := range parts {
		if *p.name != "" && taken[*p.name] {
			s.fail(fmt.Errorf("two %ss are named %q", role, *p.name))
		}
		taken[*p.name] = true
	}
	for _, p := range parts {
		if *p.name != "" {
			continue
		}
		t := reflect.TypeOf(p.plugin)
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		base := path.Base(t.PkgPath())
		*p.name = base
		for n := 2; taken[*p.name]; n++ {
			*p.name = base + "-" + strconv.Itoa(n)
		}
		taken[*p.name] = true
	}
}
