package foreign

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// TraefikMiddlewares is the annotation by which an Ingress names its Middlewares.
const TraefikMiddlewares = "traefik.ingress.kubernetes.io/router.middlewares"

const kongPlugins = "konghq.com/plugins"

// FilterLabels returns the filters that an object's annotations name.
func FilterLabels(origin *source.Origin) []string {
	return slices.Concat(entriesOf(origin, TraefikMiddlewares), entriesOf(origin, kongPlugins))
}

func entriesOf(origin *source.Origin, key string) []string {
	return strings.Fields(strings.ReplaceAll(origin.Annotations.Get(key), ",", " "))
}

// FilterLabel returns the name by which an annotation would refer to the object.
func (o *Object) FilterLabel() string {
	if o.Kind == "Middleware" {
		return o.Namespace + "-" + o.Name + "@kubernetescrd"
	}
	return o.Name
}

// IsNamedIn reports whether an object's annotations name this one as a filter.
func (o *Object) IsNamedIn(origin *source.Origin) bool {
	key := kongPlugins
	switch {
	case o.Kind == "Middleware":
		key = TraefikMiddlewares
	case o.Kind != "KongClusterPlugin" && (o.Kind != "KongPlugin" || o.Namespace != origin.Namespace):
		return false
	}
	return slices.Contains(entriesOf(origin, key), o.FilterLabel())
}

// serviceURL matches one whose host may be a Service's name in the cluster's DNS.
var serviceURL = regexp.MustCompile(`\b(https?|grpc)://([a-z0-9-]+)(?:\.([a-z0-9-]+)(?:\.svc(?:\.[a-z0-9.-]+)?)?)?(?::(\d+))?(?:[^\w.:-]|$)`)

// ServicesInURLs returns the Services that the URLs in a text may lead to. A name that
// stands alone is taken to be of namespace.
func ServicesInURLs(text, namespace string) (all []source.Target) {
	if !strings.Contains(text, "://") {
		return nil
	}
	for _, m := range serviceURL.FindAllStringSubmatch(text, -1) {
		usual := "80"
		if m[1] == "https" {
			usual = "443"
		}
		all = append(all, serviceAt(cmp.Or(m[3], namespace), m[2], cmp.Or(m[4], usual)))
	}
	return all
}

var mirrorURL = regexp.MustCompile(`^http://([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:\.[a-z0-9.-]+)?(?::(\d+))?\$(?:request_uri|\{request_uri\})$`)

// MirrorOf returns the mirror that a filter is or amounts to, or nil. A mirror to a URL
// does if it sends a Service the whole request, and no filter beside it changes the path.
func MirrorOf(f *source.Filter, beside iter.Seq[*source.Filter]) *source.Mirror {
	c, ok := policy.MirrorURL.Get(f.Policy)
	if !ok {
		return f.Mirror
	}
	m := mirrorURL.FindStringSubmatch(string(c.URL))
	if m == nil || c.NoBody || c.Host != "" {
		return nil
	}
	for other := range beside {
		if other.Rewrite != nil && other.Rewrite.Path != nil {
			return nil
		}
	}
	return &source.Mirror{Target: serviceAt(m[2], m[1], cmp.Or(m[3], "80")), Numerator: 1, Denominator: 1}
}

func serviceAt(namespace, name, port string) source.Target {
	t := source.Target{Namespace: namespace, Name: name}
	if number, err := strconv.ParseInt(port, 10, 32); err == nil {
		t.Port = int32(number)
	} else {
		t.PortName = port
	}
	return t
}

// Services returns those that the object seems to send requests to: by a URL, or by a
// name or a host beside a port.
func (o *Object) Services() (all []source.Target) {
	walk(o.Content, func(c Content) {
		text := func(key string) string {
			value, _ := c[key].(string)
			return value
		}
		for key := range c {
			all = append(all, ServicesInURLs(text(key), o.Namespace)...)
		}
		port := text("port")
		if nested, ok := c["port"].(Content); ok { // as Istio writes it
			port, _ = nested["number"].(string)
		}
		switch {
		case port == "" || cmp.Or(text("kind"), "Service") != "Service":
		case text("name") != "":
			all = append(all, serviceAt(cmp.Or(text("namespace"), o.Namespace), text("name"), port))
		default:
			all = append(all, ServicesInURLs("http://"+text("host")+":"+port, o.Namespace)...)
		}
	})
	return all
}

// hostInText matches a host name, also within a rule such as Traefik's.
var hostInText = regexp.MustCompile(`(\*\.)?([a-z0-9-]+\.)+[a-z][a-z0-9-]*`)

// Hosts returns those that an object of the role Routes seems to be for. It returns
// none if they are not known.
func (o *Object) Hosts() (all []string) {
	known := true
	walk(o.Content, func(c Content) {
		for key, value := range c {
			if !hostKey.MatchString(key) && key != "match" {
				continue
			}
			values, isList := value.([]any)
			if !isList {
				values = []any{value}
			}
			for _, v := range values {
				if text, ok := v.(string); ok {
					hosts := hostInText.FindAllString(strings.ToLower(text), -1)
					// A destination's host comes with a port or a subset.
					known = known && (len(hosts) > 0 || c["port"] != nil || c["subset"] != nil) && !strings.Contains(text, "Regexp(") && !strings.Contains(text, "${")
					all = append(all, hosts...)
				}
			}
		}
	})
	if !known {
		return nil
	}
	return all
}

// metadataKey is where a content has the annotations and labels that may configure its object.
const metadataKey = "its metadata"

const classAnnotation = "kubernetes.io/ingress.class"

// AddMetadata adds to the content what may configure the object, such as its class.
func (o *Object) AddMetadata(annotations, labels map[string]string) {
	kept := Content{}
	for key, value := range labels {
		if IsOfProxy(key) && HintOf(key) >= Configures {
			kept[key] = value
		}
	}
	for key, value := range annotations {
		if key == classAnnotation || HintOf(key) != Bookkeeping {
			kept[key] = value
		}
	}
	if len(kept) > 0 {
		if o.Content[metadataKey] = kept; o.Applied != nil {
			o.Applied[metadataKey] = kept // no server fills these in
		}
	}
}

// IsUnclear reports whether a path from [Changes] is that of an annotation of unknown effect.
func IsUnclear(path string) bool {
	key, ok := strings.CutPrefix(path, metadataKey+".")
	return ok && HintOf(key) == Unclear
}

// Entries returns the names of the classes and Gateways that an object of the role Routes asks for.
func (o *Object) Entries() (names []string) {
	walk(o.Content, func(c Content) {
		for _, key := range [...]string{classAnnotation, "projectcontour.io/ingress.class", "ingressClassName"} {
			if name, ok := c[key].(string); ok {
				names = append(names, name)
			}
		}
		parents, _ := c["parentRefs"].([]any)
		names = append(names, (&Object{Content: Content{"": parents}}).Names()...)
	})
	return names
}

// Names returns those by which the object may refer to others, whose kind it need not say.
func (o *Object) Names() (all []string) {
	walk(o.Content, func(c Content) {
		if name, ok := c["name"].(string); ok {
			all = append(all, name)
		}
	})
	return all
}

// SteeredIngress returns the name of the one whose canary an Argo Rollout writes, or "".
func (o *Object) SteeredIngress() (name string) {
	if o.Kind == "Rollout" {
		walk(o.Content, func(c Content) {
			for _, key := range [...]string{"stableIngress", "ingress"} {
				if text, ok := c[key].(string); ok {
					name = text
				}
			}
		})
	}
	return name
}
