package custom

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/routefeed/routefeed/internal/pick"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

// A builder checks what an object asks for, and fills its draft. The template
// comes first, then the certificates, then the rules.
type builder struct {
	settings
	d         *source.Draft
	namespace string
	tls       []source.TLS
}

type templateFields struct{ name, class, labels, annotations string }

type rule struct {
	hosts                         []pick.Text
	path, pathType, service, port pick.Text
	// unreadable is true if the service or the port is empty because of a finding.
	unreadable bool
}

func (b *builder) setTemplate(t Template, at templateFields) {
	if t.Class == "" && t.Annotations[source.ClassAnnotation] == "" {
		t.Class = b.class
	}
	if t.Name != "" {
		b.check(at.name, named("Ingress name", validate.Name(t.Name)))
	}
	if t.Class != "" {
		b.check(at.class, named("class", validate.Name(t.Class)))
	}
	b.checkAll(at.labels, "label", metavalidation.ValidateLabels(t.Labels, nil))
	b.checkAll(at.annotations, "annotation", apivalidation.ValidateAnnotations(t.Annotations, nil))
	t.Labels, t.Annotations = maps.Clone(t.Labels), maps.Clone(t.Annotations)
	b.d.Annotations = source.NewLabels(t.Annotations)
	TemplateFact.Set(&b.d.Facts, t)
	b.d.Binding = &source.Binding{Class: cmp.Or(t.Class, t.Annotations[source.ClassAnnotation])}
}

func (b *builder) addTLS(secret pick.Text, hosts []pick.Text) {
	tls := source.TLS{Secret: secret.Value}
	for _, host := range hosts {
		if b.check(host.Field, validate.HostOrIP(host.Value)) {
			tls.Hosts = append(tls.Hosts, host.Value)
		}
	}
	secretOK := secret.Value == "" || b.check(secret.Field, named("Secret", validate.Name(secret.Value)))
	// An entry that has lost all its hosts would cover every host.
	if secretOK && (len(tls.Hosts) > 0 || len(hosts) == 0 && tls.Secret != "") {
		b.tls = append(b.tls, tls)
	}
}

func (b *builder) addRule(r rule) {
	route := source.IngressValues{
		Path: cmp.Or(r.path.Value, "/"), PathType: cmp.Or(source.PathType(r.pathType.Value), source.PathPrefix),
		Targets: []source.Target{b.target(r)}, TLS: slices.Clip(b.tls),
	}
	ok := b.check(r.path.Field, named("path", validate.Path(route.Path)))
	if route.PathType != source.PathExact && route.PathType != source.PathPrefix {
		ok = b.check(r.pathType.Field, fmt.Errorf("%q is no path type; use Exact or Prefix", route.PathType))
	}
	for _, host := range r.hosts {
		if (host.Value == "" || b.check(host.Field, validate.Host(host.Value))) && ok {
			route.Host, route.Field = host.Value, host.Field
			b.d.Routes = append(b.d.Routes, route)
		}
	}
}

func (b *builder) target(r rule) source.Target {
	t := source.ServiceTarget(b.namespace, r.service.Value, 0)
	t.Field = r.service.Field
	serviceErr, portErr := named("Service", validate.Label(t.Name)), setPort(&t, r.port.Value)
	if !r.unreadable {
		b.check(r.service.Field, serviceErr)
		b.check(r.port.Field, portErr)
	}
	if err := cmp.Or(serviceErr, portErr); err != nil {
		t.Invalid = &source.Problem{Code: source.CodeInvalid, Message: err.Error()}
	}
	return t
}

func setPort(t *source.Target, port string) error {
	if port == "" {
		return errors.New("the port is missing")
	}
	if number, err := strconv.ParseInt(port, 10, 32); err == nil {
		t.Port = int32(number)
		return named("port", validate.Port(t.Port))
	}
	t.PortName = port
	if len(validation.IsValidPortName(port)) > 0 {
		return fmt.Errorf("%q is no port; use a number from 1 to 65535, or a name of up to 15 lower-case letters, digits and hyphens", port)
	}
	return nil
}

// named says what a value is for, which a field of a foreign kind may not.
func named(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %w", what, err)
}

// check reports whether err is nil, and otherwise makes it a finding.
func (b *builder) check(at string, err error) bool {
	if err != nil {
		b.d.Findf(source.Error, source.CodeInvalid, at, "%v", err)
	}
	return err == nil
}

// checkAll sorts the errors, which come in a map's order.
func (b *builder) checkAll(at, what string, errs field.ErrorList) {
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.ErrorBody(), b.ErrorBody()) })
	for _, err := range errs {
		b.check(at, fmt.Errorf("bad %s: %s", what, err.ErrorBody()))
	}
}
