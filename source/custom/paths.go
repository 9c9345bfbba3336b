package custom

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hashicorp/go-multierror"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/internal/pick"
	"github.com/routefeed/routefeed/source"
)

// Paths say where the objects of a kind keep the parts of a [Spec].
//
// Each value is an expression: text with JSONPath queries (RFC 9535) in braces,
// as in "{$.metadata.name}-web". A query starts at the current element of Each,
// or else at the object; with $ it always starts at the object. {key} is the
// current element's name in its map. In "{.port} ?? 80", the second alternative
// stands in if the first is absent, empty or 0.
type Paths struct {
	When        string      `json:"when" doc:"a query; an object has no routes unless it selects something other than false"`
	Name        string      `json:"name" doc:"the name of a rendered Ingress; by default the object's"`
	Class       string      `json:"class" doc:"the ingress class"`
	Labels      string      `json:"labels" doc:"a query for the map of a rendered Ingress's labels"`
	Annotations string      `json:"annotations" doc:"a query for the map of its annotations"`
	Rules       []RulePaths `json:"rules" doc:"where the routes are (required)"`
	TLS         []TLSPaths  `json:"tls" doc:"where the certificates are"`
}

// RulePaths say where the parts of a [Rule] are.
type RulePaths struct {
	Each     string `json:"each" doc:"a query; the rule repeats for each element that it selects"`
	Hosts    string `json:"hosts" doc:"one or more hosts; without this key, any host"`
	Path     string `json:"path" doc:"the path; by default /"`
	PathType string `json:"pathType" doc:"Exact, or by default Prefix"`
	Service  string `json:"service" doc:"the name of a Service in the object's namespace (required)"`
	Port     string `json:"port" doc:"the number or name of its port (required)"`
}

// TLSPaths say where the parts of a [source.TLS] are.
type TLSPaths struct {
	Each   string `json:"each" doc:"a query; the entry repeats for each element that it selects"`
	Secret string `json:"secret" doc:"the name of a Secret in the object's namespace (required)"`
	Hosts  string `json:"hosts" doc:"the hosts that it is for; by default all"`
}

// FromPaths returns an adapter for a namespaced kind. The error is a
// *multierror.Error with every mistake in p, each starting with its key.
func FromPaths(r source.Resource, p Paths, opts ...Option) (source.Adapter, error) {
	layout, err := compile(p)
	if err != nil {
		return nil, err
	}
	return withScope(newAdapter(r, opts, layout.read), p), nil
}

// A layout is the parsed form of Paths.
type layout struct {
	when, name, class, labels, annotations pick.Expr
	rules                                  []ruleLayout
	tls                                    []tlsLayout
}

type (
	ruleLayout struct{ each, hosts, path, pathType, service, port pick.Expr }
	tlsLayout  struct{ each, secret, hosts pick.Expr }
)

func compile(p Paths) (*layout, error) {
	var errs *multierror.Error
	parseWith := func(parse func(string) (pick.Expr, error), required bool) func(key, text string) pick.Expr {
		return func(key, text string) pick.Expr {
			e, err := parse(text)
			if err == nil && required && e.IsZero() {
				err = errors.New("a value is required")
			}
			if err != nil {
				errs = multierror.Append(errs, fmt.Errorf("%s: %w", key, err))
			}
			return e
		}
	}
	query, optional, required := parseWith(pick.ParseQuery, false), parseWith(pick.Parse, false), parseWith(pick.Parse, true)
	l := &layout{
		when: query("when", p.When), name: optional("name", p.Name), class: optional("class", p.Class),
		labels: query("labels", p.Labels), annotations: query("annotations", p.Annotations),
	}
	if len(p.Rules) == 0 {
		errs = multierror.Append(errs, errors.New("rules: there must be at least one"))
	}
	for i, r := range p.Rules {
		at := fmt.Sprintf("rules[%d].", i)
		l.rules = append(l.rules, ruleLayout{
			query(at+"each", r.Each), optional(at+"hosts", r.Hosts), optional(at+"path", r.Path),
			optional(at+"pathType", r.PathType), required(at+"service", r.Service), required(at+"port", r.Port),
		})
	}
	for i, t := range p.TLS {
		at := fmt.Sprintf("tls[%d].", i)
		l.tls = append(l.tls, tlsLayout{query(at+"each", t.Each), required(at+"secret", t.Secret), optional(at+"hosts", t.Hosts)})
	}
	return l, errs.ErrorOrNil()
}

func (l *layout) read(obj *unstructured.Unstructured, b *builder) {
	root := pick.Root(obj.Object)
	if !l.applies(root) {
		return
	}
	top := &reader{b: b, at: root}
	name, class := top.text(l.name), top.text(l.class)
	labels, labelsField := top.strings(l.labels)
	annotations, annotationsField := top.strings(l.annotations)
	if top.failed {
		return // or the routes might be served by the wrong class
	}
	b.setTemplate(Template{name.Value, class.Value, labels, annotations}, templateFields{name.Field, class.Field, labelsField, annotationsField})
	for _, t := range l.tls {
		for _, r := range top.each(t.each) {
			// An absent Secret means no certificate, not the controller's default one.
			if secret, hosts := r.text(t.secret), r.texts(t.hosts); !r.failed && secret.Value != "" {
				b.addTLS(secret, hosts)
			}
		}
	}
	for _, rule := range l.rules {
		for _, r := range top.each(rule.each) {
			r.addRule(rule)
		}
	}
}

func (l *layout) applies(root pick.Node) bool {
	for _, node := range l.when.Nodes(root) {
		if node.Value != false {
			return true
		}
	}
	return l.when.IsZero()
}

// A reader evaluates expressions at one node, and makes findings of their errors.
type reader struct {
	b      *builder
	at     pick.Node
	failed bool
}

func (r *reader) each(e pick.Expr) (readers []*reader) {
	if e.IsZero() {
		return []*reader{{b: r.b, at: r.at}}
	}
	for _, node := range e.Nodes(r.at) {
		readers = append(readers, &reader{b: r.b, at: node})
	}
	return readers
}

func (r *reader) addRule(l ruleLayout) {
	hosts := r.texts(l.hosts)
	if l.hosts.IsZero() {
		hosts = []pick.Text{{Field: r.field()}}
	}
	found := rule{hosts: hosts, path: r.text(l.path), pathType: r.text(l.pathType)}
	backend := &reader{b: r.b, at: r.at}
	found.service, found.port = backend.text(l.service), backend.text(l.port)
	switch found.unreadable = backend.failed; {
	case r.failed:
	case len(hosts) == 0: // which must not come to mean any host
		r.b.d.Findf(source.Warning, source.CodeInvalid, r.field(), "there is no host, so nothing is routed; add one")
	default:
		r.b.addRule(found)
	}
}

// field stands in for that of a value which is constant or absent.
func (r *reader) field() string { return cmp.Or(r.at.Field(), "spec") }

func (r *reader) text(e pick.Expr) pick.Text {
	text, err := e.Text(r.at)
	r.report(err)
	text.Field = cmp.Or(text.Field, r.field())
	return text
}

func (r *reader) texts(e pick.Expr) []pick.Text {
	texts, err := e.Texts(r.at)
	r.report(err)
	for i := range texts {
		texts[i].Field = cmp.Or(texts[i].Field, r.field())
	}
	return texts
}

func (r *reader) strings(e pick.Expr) (map[string]string, string) {
	members, field, err := e.Map(r.at)
	r.report(err)
	return members, field
}

func (r *reader) report(err *pick.Error) {
	if err != nil {
		r.failed = true
		r.b.check(err.Field, errors.New(err.Message))
	}
}
