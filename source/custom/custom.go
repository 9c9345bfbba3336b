// Package custom turns custom resources into routes: through a Go function
// ([New]), through JSONPath expressions ([FromPaths]), or with a preset ([Milvus]).
//
// A resource states its routes in the terms of an Ingress, and is held to the
// same rules. A bad host or path drops its route, with a finding. A bad backend
// stays as an invalid target, so that its requests fail rather than go elsewhere.
package custom

import (
	"cmp"

	"github.com/routefeed/routefeed/internal/pick"
	"github.com/routefeed/routefeed/source"
)

// A Spec is what one object asks for.
type Spec struct {
	Template
	Rules []Rule
	// TLS names Secrets in the object's namespace.
	TLS []source.TLS
}

// A Template describes the Ingress that would stand for an object. Only Class
// bears on the routes; the rest is for package render.
type Template struct {
	// Name defaults to the object's.
	Name string `json:"name,omitempty"`
	// Class is the ingressClassName. Without it, the annotation
	// kubernetes.io/ingress.class among Annotations names the routes' class.
	Class       string            `json:"class,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// TemplateFact holds an object's template among its facts. Any adapter may set it.
var TemplateFact = source.NewAttachment[Template]("custom/template")

// A Rule leads one host and path to a Service in the object's namespace.
type Rule struct {
	// Host is a name, a wildcard for one label, or empty for any host.
	Host string
	// Path defaults to "/".
	Path string
	// PathType is [source.PathExact], or by default [source.PathPrefix].
	PathType source.PathType
	Service  string
	// Port is a number or a name, such as "8080" or "http".
	Port string
	// Field locates the rule for findings, as in "spec.hosts[0]".
	Field string
}

// An Option configures an adapter.
type Option func(*settings)

type settings struct{ class string }

// WithDefaultClass gives this ingress class to the objects that name none.
func WithDefaultClass(name string) Option { return func(s *settings) { s.class = name } }

// New returns an adapter for a namespaced kind, which asks read what each object
// wants. O is a Go type that the objects convert to, or *unstructured.Unstructured.
//
// A nil Spec means no routes. An error means that the object is invalid: it has
// no routes, and the error as its finding. The function must be pure and safe
// for concurrent use, and must not change or keep the object.
func New[O source.Object](r source.Resource, read func(O) (*Spec, error), opts ...Option) source.Adapter {
	return newAdapter(r, opts, func(obj O, b *builder) {
		spec, err := read(obj)
		if b.check("", err) && spec != nil {
			b.addSpec(spec)
		}
	})
}

func newAdapter[O source.Object](r source.Resource, opts []Option, read func(O, *builder)) source.Adapter {
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	return source.NewAdapter(r, func(obj O, d *source.Draft) error {
		if obj.GetNamespace() == "" {
			d.Findf(source.Error, source.CodeUnsupported, "", "only a namespaced kind can have routes, since they lead to the Services beside it")
			return nil
		}
		read(obj, &builder{settings: s, d: d, namespace: obj.GetNamespace()})
		return nil
	})
}

func (b *builder) addSpec(spec *Spec) {
	b.setTemplate(spec.Template, templateFields{})
	for _, tls := range spec.TLS {
		hosts := make([]pick.Text, len(tls.Hosts))
		for i, host := range tls.Hosts {
			hosts[i].Value = host
		}
		b.addTLS(pick.Text{Value: tls.Secret}, hosts)
	}
	for _, r := range spec.Rules {
		at := func(value string) pick.Text { return pick.Text{Value: value, Field: cmp.Or(r.Field, "spec")} }
		b.addRule(rule{hosts: []pick.Text{at(r.Host)}, path: at(r.Path), pathType: at(string(r.PathType)), service: at(r.Service), port: at(r.Port)})
	}
}
