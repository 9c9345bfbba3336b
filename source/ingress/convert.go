package ingress

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/intern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

// patternCharacters are those of regular expressions and globs, but for the
// dot, which ordinary paths have too.
const patternCharacters = `*+?()[]{}|^$\`

// bindings lets the Ingresses of a class share one.
var bindings intern.Table[string, *source.Binding]

// A converter fills the draft of one Ingress.
type converter struct {
	d         *source.Draft
	namespace string
	named     []source.Target // replace the backends, if set
	tls       []source.TLS
}

func (c *converter) convert(spec *networkingv1.IngressSpec) {
	c.d.Binding = bindings.Get(ptr.Deref(spec.IngressClassName, ""), func(class string) *source.Binding { return &source.Binding{Class: class} })
	if class := spec.IngressClassName; class != nil {
		c.check(field.Spec.Child("ingressClassName"), validate.Name(*class))
	}
	if len(spec.Rules) == 0 && spec.DefaultBackend == nil {
		c.check(field.Spec, errors.New("nothing is routed; add rules or a defaultBackend"))
	}
	c.tls = c.certificates(spec.TLS)

	defaultHosts := defaultHosts(spec)
	count := len(defaultHosts)
	for _, rule := range spec.Rules {
		if rule.HTTP != nil {
			count += len(rule.HTTP.Paths)
		} else if spec.DefaultBackend == nil { // no route will name this host, on which annotations may bear
			c.d.Binding = &source.Binding{Class: c.d.Binding.Class, Hostnames: append(c.d.Binding.Hostnames, rule.Host)}
		}
	}
	c.d.Routes = make([]source.IngressValues, 0, count)
	for i := range spec.Rules {
		c.rule(field.Spec.Child("rules").Index(i), &spec.Rules[i])
	}
	if spec.DefaultBackend != nil {
		at := field.Spec.Child("defaultBackend")
		targets := c.targets(at, spec.DefaultBackend)
		for _, host := range defaultHosts {
			c.d.Routes = append(c.d.Routes, source.IngressValues{
				Host: host, Path: "/", PathType: source.PathPrefix, Default: true,
				Targets: targets, TLS: c.tls, Field: at.String(),
			})
		}
	}
}

// defaultHosts returns the hosts that the default backend covers: those of the
// rules if each names one, and otherwise any.
func defaultHosts(spec *networkingv1.IngressSpec) []string {
	if spec.DefaultBackend == nil {
		return nil
	}
	if len(spec.Rules) == 0 {
		return []string{""}
	}
	var hosts []string
	for _, rule := range spec.Rules {
		if rule.Host == "" {
			return []string{""}
		}
		if validate.Host(rule.Host) == nil {
			hosts = append(hosts, rule.Host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func (c *converter) rule(at *field.Path, rule *networkingv1.IngressRule) {
	hostOK := rule.Host == "" || c.check(at.Child("host"), validate.Host(rule.Host))
	if rule.HTTP == nil {
		return
	}
	at = at.Child("http").Child("paths")
	if len(rule.HTTP.Paths) == 0 {
		c.check(at, errors.New("the list is empty; add a path, or leave http out"))
	}
	for i := range rule.HTTP.Paths {
		// The paths of a dropped rule are checked too, to report all at once.
		if route, ok := c.route(at.Index(i), &rule.HTTP.Paths[i]); ok && hostOK {
			route.Host = rule.Host
			c.d.Routes = append(c.d.Routes, route)
		}
	}
}

func (c *converter) route(at *field.Path, p *networkingv1.HTTPIngressPath) (source.IngressValues, bool) {
	route := source.IngressValues{Path: urlpath.Normalize(p.Path), TLS: c.tls, Field: at.String()}
	isPattern := strings.ContainsAny(p.Path, patternCharacters)
	if isPattern || route.Path != p.Path && p.Path != "" {
		WrittenPath.Set(&route.Attachments, p.Path)
	}
	var ok bool
	route.PathType, ok = c.pathType(at, p)
	if ok && isPattern && *p.PathType == networkingv1.PathTypeImplementationSpecific {
		c.d.Findf(source.Note, source.CodeAmbiguous, at.Child("path").String(),
			"%q looks like a pattern, but is matched as a literal prefix; if your controller reads it as a pattern, add the resolver for its dialect", p.Path)
	}
	route.Targets = c.targets(at.Child("backend"), &p.Backend)
	return route, ok
}

// pathType returns how the path is matched, and whether it is valid for that.
func (c *converter) pathType(at *field.Path, p *networkingv1.HTTPIngressPath) (source.PathType, bool) {
	const choices = "use Exact, Prefix or ImplementationSpecific"
	if p.PathType == nil {
		return "", c.check(at.Child("pathType"), errors.New("a path type is required; "+choices))
	}
	switch *p.PathType {
	case networkingv1.PathTypeExact:
		return source.PathExact, c.checkChild(at, "path", validate.Path(p.Path))
	case networkingv1.PathTypePrefix:
		return source.PathPrefix, c.checkChild(at, "path", validate.Path(p.Path))
	case networkingv1.PathTypeImplementationSpecific:
		return source.PathPrefix, p.Path == "" || c.checkChild(at, "path", validate.Absolute(p.Path))
	}
	return "", c.check(at.Child("pathType"), fmt.Errorf("%q is no path type; %s", *p.PathType, choices))
}

func (c *converter) certificates(entries []networkingv1.IngressTLS) []source.TLS {
	if len(entries) == 0 {
		return nil
	}
	all := make([]source.TLS, 0, len(entries))
	for i, entry := range entries {
		at := field.Spec.Child("tls").Index(i)
		tls := source.TLS{Secret: entry.SecretName, Hosts: slices.Grow([]string(nil), len(entry.Hosts))}
		for j, host := range entry.Hosts {
			if c.check(at.Child("hosts").Index(j), validate.HostOrIP(host)) {
				tls.Hosts = append(tls.Hosts, host)
			}
		}
		secretOK := tls.Secret == "" || c.checkChild(at, "secretName", validate.Name(tls.Secret))
		// An entry that has lost all its hosts would cover every host.
		if secretOK && (len(tls.Hosts) > 0 || len(entry.Hosts) == 0) {
			all = append(all, tls)
		}
	}
	return all
}

// check reports whether err is nil, and otherwise makes it a finding.
func (c *converter) check(at *field.Path, err error) bool {
	if err != nil {
		c.d.Findf(source.Error, source.CodeInvalid, at.String(), "%v", err)
	}
	return err == nil
}

// checkChild is check for a field of at, whose path it builds only if needed.
func (c *converter) checkChild(at *field.Path, name string, err error) bool {
	return err == nil || c.check(at.Child(name), err)
}
