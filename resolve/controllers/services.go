package controllers

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/internal/rawspec"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// The annotations by which a Service names GKE's BackendConfigs.
const (
	backendConfigKey     = "cloud.google.com/backend-config"
	betaBackendConfigKey = "beta." + backendConfigKey
)

// serviceGuards is what a Service's annotations ask of the routes that lead to it.
type serviceGuards struct {
	guards []source.Filter
	// configs names its BackendConfigs.
	configs []string
}

var guardedServices = resolve.NewInput(kinds.Optional(kinds.Service), func(s *corev1.Service) (g serviceGuards, _ bool) {
	g.guards = slices.DeleteFunc(dialect.Guards(&source.Origin{Annotations: source.NewLabels(s.Annotations)}), func(f source.Filter) bool {
		return !slices.Contains(readOnServices, f.Extension.Group)
	})
	for _, key := range [...]string{backendConfigKey, betaBackendConfigKey} {
		var named struct {
			Default string
			Ports   map[string]string
		}
		_ = json.Unmarshal([]byte(s.Annotations[key]), &named) // GKE does not serve with a bad one
		g.configs = append(slices.AppendSeq(g.configs, maps.Values(named.Ports)), named.Default)
	}
	slices.Sort(g.configs)
	g.configs = slices.DeleteFunc(slices.Compact(g.configs), func(name string) bool { return name == "" })
	return g, len(g.guards)+len(g.configs) > 0
})

const kong = "konghq.com"

// readOnServices has the prefixes of the controllers that look for their guards there too.
var readOnServices = []string{kong, "alb.ingress.kubernetes.io", "haproxy.org", "haproxy.com", "haproxy-ingress.github.io"}

type backendConfig struct {
	digest string
	guards bool
}

var backendConfigs = resolve.NewInput(source.Resource{
	Kind: source.Kind{Group: "cloud.google.com", Kind: "BackendConfig"}, Plural: "backendconfigs", Versions: []string{"v1", "v1beta1"}, Optional: true,
}, func(u *unstructured.Unstructured) (backendConfig, bool) {
	login, _, _ := unstructured.NestedBool(u.Object, "spec", "iap", "enabled")
	firewall, _, _ := unstructured.NestedString(u.Object, "spec", "securityPolicy", "name")
	return backendConfig{rawspec.Digest(u.Object["spec"]), login || firewall != ""}, true
})

// Services returns the resolver named "service-guards". Some controllers take a login
// or a firewall from the annotations of a Service, and this puts it on the routes that
// lead there, as a guard that nobody can apply.
func Services() resolve.Resolver {
	d := resolve.Description{Name: "service-guards", Stage: resolve.StageFinish, Inputs: []resolve.Dependency{guardedServices, backendConfigs}}
	return resolve.New(d, func(o *resolve.Object) error {
		for i := range o.Routes {
			route := &o.Routes[i]
			if route.Unattached != "" || route.Entry == nil {
				continue
			}
			for _, t := range route.Targets {
				if t.Resource != nil {
					continue
				}
				if g, ok := guardedServices.Get(o, t.Namespace, t.Name); ok {
					g.apply(o, route, &t)
				}
			}
		}
		return nil
	})
}

func (g serviceGuards) apply(o *resolve.Object, route *source.IngressValues, t *source.Target) {
	guard := func(e source.Extension) {
		route.AddFilters(source.Filter{Extension: &e})
		o.Findf(source.Note, source.CodeUnmodelled, t.Field, "the Service %s may restrict access by its %s, which is not modelled", t.Name, e)
	}
	e, isIngress := route.Entry, o.Is(kinds.Ingress)
	for _, f := range g.guards {
		// Of these controllers only Kong reads them for its Gateways.
		if isIngress || f.Extension.Group == kong && strings.Contains(e.Controller+e.Class, "kong") {
			guard(*f.Extension)
		}
	}
	if !isIngress || e.Controller != "" || !slices.Contains([]string{"", "gce", "gce-internal"}, e.Class) {
		return
	}
	for _, name := range g.configs {
		// One that is not in the input may hold a guard.
		if config, found := backendConfigs.Get(o, t.Namespace, name); !found || config.guards {
			guard(source.Extension{Group: "cloud.google.com", Kind: "BackendConfig", Name: name, Digest: config.digest})
		} else {
			earlier, _ := leftover.Fact.Get(o.Facts)
			leftover.Fact.Set(&o.Facts, append(slices.Clip(earlier), leftover.Setting{Key: "BackendConfig " + name, Digest: config.digest, Bearing: leftover.Shapes}))
		}
	}
}
