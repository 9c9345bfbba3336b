package traefik

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
	"github.com/routefeed/routefeed/source/reach"
)

type service struct {
	reference
	Kind             string             `json:"kind"`
	Port             intstr.IntOrString `json:"port"`
	Weight           *int32             `json:"weight"`
	Scheme           string             `json:"scheme"`
	NativeLB         bool               `json:"nativeLB"`
	PassHostHeader   *bool              `json:"passHostHeader"`
	ServersTransport string             `json:"serversTransport"`
	Middlewares      []reference        `json:"middlewares"`

	Strategy           json.RawMessage `json:"strategy"`
	Sticky             json.RawMessage `json:"sticky"`
	HealthCheck        json.RawMessage `json:"healthCheck"`
	PassiveHealthCheck json.RawMessage `json:"passiveHealthCheck"`
	ResponseForwarding json.RawMessage `json:"responseForwarding"`
	NodePortLB         json.RawMessage `json:"nodePortLB"`
}

func targetsOf(d *source.Draft, namespace, field string, services []service) (targets []source.Target) {
	for i, s := range services {
		targets = append(targets, s.target(d, namespace, fmt.Sprintf("%s[%d]", field, i)))
	}
	if len(targets) == 1 { // Traefik reads no weight then
		targets[0].Weight = 1
	}
	return targets
}

func (s *service) target(d *source.Draft, namespace, field string) source.Target {
	t := source.ServiceTarget(cmp.Or(s.Namespace, namespace), s.Name, s.Port.IntVal)
	t.PortName, t.Weight, t.Field = s.Port.StrVal, max(ptr.Deref(s.Weight, 1), 0), field
	scheme, known := schemes[s.Scheme]
	switch {
	case !known:
		reject(d, &t, source.CodeInvalid, "the scheme must be http, https or h2c")
	case s.Kind == serviceKind.Kind.Kind:
		t.Type, t.Resource = source.TargetResource, &serviceKind.Kind
	case s.Kind != "" && s.Kind != "Service":
		reject(d, &t, source.CodeInvalid, "the kind must be Service or TraefikService")
	case s.Name == "" || t.Port == 0 && t.PortName == "":
		reject(d, &t, source.CodeInvalid, "a Service needs a name and a port")
	}
	if len(s.Middlewares) > 0 {
		t.AddFilters(closed(d, field+".middlewares", "the Middlewares of a service are not modelled"))
	}
	if s.ServersTransport != "" {
		t.AddFilters(closed(d, field+".serversTransport", "a ServersTransport, which says how the backend is verified, is not modelled"))
	}
	if upstream := (policy.Upstream{Scheme: scheme, ClusterIP: s.NativeLB}); upstream != (policy.Upstream{}) {
		t.AddFilters(policy.Forwarding.Filter(source.Extension{}, upstream))
	}
	for _, setting := range []struct {
		name string
		set  bool
	}{
		{"passHostHeader", !ptr.Deref(s.PassHostHeader, true)}, {"strategy", s.Strategy != nil}, {"sticky", s.Sticky != nil},
		{"healthCheck", s.HealthCheck != nil}, {"passiveHealthCheck", s.PassiveHealthCheck != nil}, {"nodePortLB", s.NodePortLB != nil},
	} {
		if setting.set {
			d.Findf(source.Warning, source.CodeUnsupported, field+"."+setting.name, "this is not modelled, so Traefik may reach the backend otherwise")
		}
	}
	return t
}

// schemes has those that a service may name.
var schemes = map[string]reach.Scheme{"": "", "http": reach.HTTP, "https": reach.HTTPS, "h2c": reach.GRPC}

// securePorts has the numbers and names of the ports that Traefik takes for HTTPS.
var securePorts = resolve.NewInput(kinds.Service, func(s *corev1.Service) (ports []intstr.IntOrString, _ bool) {
	for _, p := range s.Spec.Ports {
		if looksSecure(p.Port, p.Name) {
			ports = append(ports, intstr.FromInt32(p.Port), intstr.FromString(p.Name))
		}
	}
	return ports, ports != nil
})

func looksSecure(number int32, name string) bool {
	return number == 443 || strings.HasPrefix(name, "https")
}

// guessScheme has a target that names no scheme reached by HTTPS, if its port looks so.
func guessScheme(o *resolve.Object, t *source.Target) {
	port := intstr.FromInt32(t.Port)
	if t.PortName != "" {
		port = intstr.FromString(t.PortName)
	}
	if ports, _ := securePorts.Get(o, t.Namespace, t.Name); !looksSecure(t.Port, t.PortName) && !slices.Contains(ports, port) {
		return
	}
	var upstream policy.Upstream
	t.Filters = slices.DeleteFunc(slices.Clone(t.Filters), func(f source.Filter) bool {
		written, ok := policy.Forwarding.Get(f.Policy)
		upstream = cmp.Or(written, upstream)
		return ok
	})
	upstream.Scheme = cmp.Or(upstream.Scheme, reach.HTTPS)
	t.AddFilters(policy.Forwarding.Filter(source.Extension{}, upstream))
}

func reject(d *source.Draft, t *source.Target, code source.Code, format string, args ...any) {
	t.Invalid = &source.Problem{Code: code, Message: fmt.Sprintf(format, args...)}
	d.Findf(source.Error, code, t.Field, "%s", t.Invalid.Message)
}

// A split is a weighted TraefikService. It has no services if it is of another type.
type split struct{ services []service }

var splits = resolve.NewInput(serviceKind, func(u *unstructured.Unstructured) (split, bool) {
	spec, unknown, err := rawspec.Decode[struct {
		Weighted struct {
			Services []service `json:"services"`
		} `json:"weighted"`
	}](u)
	if err != nil || len(unknown) > 0 {
		return split{}, true
	}
	return split{spec.Weighted.Services}, true
})

// maxSplits bounds the TraefikServices behind one route, and so ends a cycle.
const maxSplits = 64

// A flattening turns a tree of TraefikServices into targets with shares.
type flattening struct {
	o       *resolve.Object
	splits  int
	targets []source.Target
	shares  []float64
}

// flatten returns targets of which none is a TraefikService.
func flatten(o *resolve.Object, targets []source.Target) []source.Target {
	if !slices.ContainsFunc(targets, func(t source.Target) bool { return t.Resource != nil }) {
		return targets
	}
	f := flattening{o: o}
	f.add(targets, 1)
	scale := scaleFor(f.shares)
	for i, share := range f.shares {
		f.targets[i].Weight = int32(math.Ceil(share*scale - 1e-6))
	}
	return f.targets
}

// scaleFor returns the least number that makes whole weights of the shares, or a large one.
func scaleFor(shares []float64) (scale float64) {
	for scale = 1; scale < 10_000; scale++ {
		if !slices.ContainsFunc(shares, func(s float64) bool { return math.Abs(s*scale-math.Round(s*scale)) > 1e-6 }) {
			break
		}
	}
	return scale
}

func (f *flattening) add(targets []source.Target, share float64) {
	total := 0.0
	for _, t := range targets {
		total += float64(t.Weight)
	}
	for _, t := range targets {
		own := share * float64(t.Weight) / max(total, 1)
		if parts := f.partsOf(&t); parts != nil {
			f.add(parts, own)
		} else {
			f.targets, f.shares = append(f.targets, t), append(f.shares, own)
		}
	}
}

// partsOf returns nil for a Service, and for a TraefikService that it rejects.
func (f *flattening) partsOf(t *source.Target) (parts []source.Target) {
	if t.Resource == nil {
		return nil
	}
	d := &f.o.Draft
	if t.Namespace != d.Origin.Namespace {
		reject(d, t, source.CodeNotPermitted, "TraefikService %s/%s is in another namespace; copy it here", t.Namespace, t.Name)
		return nil
	}
	f.splits++
	switch s, found := splits.Get(f.o, t.Namespace, t.Name); {
	case strings.Contains(t.Name, "@"):
		reject(d, t, source.CodeUnsupported, "%s is a service of Traefik itself or of another provider", t.Name)
	case !found:
		reject(d, t, source.CodeInvalid, "TraefikService %s/%s does not exist; create it or correct the name", t.Namespace, t.Name)
	case s.services == nil:
		reject(d, t, source.CodeUnsupported, "of TraefikService %s/%s only weighted.services is modelled; use nothing else", t.Namespace, t.Name)
	case f.splits > maxSplits:
		reject(d, t, source.CodeInvalid, "the route leads through more than %d TraefikServices, as in a cycle", maxSplits)
	default:
		for i := range s.services {
			part := s.services[i].target(d, t.Namespace, t.Field)
			part.AddFilters(t.Filters...)
			parts = append(parts, part)
		}
	}
	return parts
}
