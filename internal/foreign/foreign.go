// Package foreign describes the objects that bear on requests and that no plugin
// reads. What they do is not known, but whether two of them say the same is.
package foreign

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/source"
)

// Item is the item type of *[Set].
const Item source.ItemType = "foreign"

// ReasonUnknownField marks a finding by which a comparison learns that it has not seen all.
const ReasonUnknownField = "UnknownField"

// A Set has all such objects of one source.
type Set struct {
	Source  string
	Objects []Object
	// Schemas has those that the source's server publishes.
	Schemas map[source.Kind]*Schema
	Asides  []Aside
}

// An Aside is a place in the files that may be deployed otherwise than it was read.
type Aside struct {
	// Key is equal on two sides that have it alike.
	Key string
	// Finding has the place, and says why.
	Finding source.Finding
}

// ItemType returns [Item].
func (*Set) ItemType() source.ItemType { return Item }

// ItemID is the source's name.
func (s *Set) ItemID() string { return s.Source }

// An Object is one definition. Its Ref has no source.
type Object struct {
	source.Ref
	File string
	Line int
	Role Role
	// Guard is true if it looks as if it restricts access.
	Guard bool
	// Content is all but its type, metadata, status and Targets. It must not be changed.
	Content Content
	Targets []Target
	// Stored is true if it comes from an API server, which may have filled in fields.
	// Applied is then the content as kubectl last applied it, if that is on record.
	Stored  bool
	Applied Content
	// Created is its creationTimestamp, if it has one. Those sort as text.
	Created string
	// Service stands in place of the content of a Service.
	Service *Service
}

// TargetKeys are the fields of a spec that hold targets. Do not change this variable.
var TargetKeys = []string{"targetRef", "targetRefs", "targetSelectors"}

// A Target is what a policy aims at: by name, or else by labels.
type Target struct {
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName"`

	metav1.LabelSelector `json:",inline"`
}

// A Role says in which way an object bears on requests.
type Role int

// The roles.
const (
	None     Role = iota
	Routes        // another project's routing kind
	Policy        // aims at routes, Gateways or Services
	Part          // a filter, a backend or other settings of a controller
	Holder        // makes objects that are not in the files
	Setup         // the parts of a Gateway or a class that only its controller reads
	Backend       // a Service
	Other         // matters only to a route that names it
	Unopened      // a file that stands for objects which were not read
)

var (
	list = strings.Fields

	holders = list(`HelmRelease.helm.toolkit.fluxcd.io HelmRelease.helm.fluxcd.io Kustomization.kustomize.toolkit.fluxcd.io
		ResourceSet.fluxcd.controlplane.io Application.argoproj.io ApplicationSet.argoproj.io HelmChart.helm.cattle.io
		HelmChartConfig.helm.cattle.io GitRepo.fleet.cattle.io App.kappctrl.k14s.io Release.helm.crossplane.io Canary.flagger.app`)
	routes = list(`TLSRoute.gateway.networking.k8s.io TCPRoute.gateway.networking.k8s.io UDPRoute.gateway.networking.k8s.io
		RouteGroup.zalando.org Service.serving.knative.dev DomainMapping.serving.knative.dev MultiClusterIngress.networking.gke.io`)
	parts = list(`BackendConfig.cloud.google.com IngressClassParams.eks.amazonaws.com CiliumEnvoyConfig.cilium.io CiliumClusterwideEnvoyConfig.cilium.io`)
	// All kinds of these groups configure a proxy.
	groups = list(`traefik.io traefik.containo.us networking.istio.io security.istio.io extensions.istio.io projectcontour.io
		route.openshift.io apisix.apache.org getambassador.io k8s.nginx.org gateway.nginx.org configuration.konghq.com
		gateway.envoyproxy.io gateway.kgateway.dev gateway.solo.io gloo.solo.io elbv2.k8s.aws gateway.k8s.aws networking.gke.io
		ingress.v1.haproxy.org ingress.v3.haproxy.org kuadrant.io gateway.networking.x-k8s.io inference.networking.k8s.io
		agentgateway.dev alb.networking.azure.io citrix.com cis.f5.com ingress.pomerium.io networking.higress.io policy.linkerd.io`)

	routeKind = regexp.MustCompile(`Route(TCP|UDP|Table)?$|Ingress$|Mapping$|^Virtual(Service|Server)$|^(HTTPProxy|TransportServer)$`)
	// workload matches the targets of autoscalers and the like.
	workload  = regexp.MustCompile(`^(Deployment(Config)?|(Stateful|Daemon|Replica|Clone)Set|ReplicationController|(Cron)?Job|Pod|Rollout|Node|Secret|ConfigMap|Prometheus|Alertmanager|)$`)
	guardWord = regexp.MustCompile(`(?i)auth|jwt|oidc|apikey|waf|coraza|(allow|white|deny|black)list|cidr|ratelimit|restriction|clientvalidation|^(iap|securityPolicy|access(Control)?|allow|deny|ip(Allow|Deny)Policy|sourceRanges?|loadBalancerSourceRanges|mtls)$`)
)

// RoleOf returns the role of an object of a kind that is not read.
func RoleOf(kind source.Kind, targets []Target) Role {
	switch name, isProxy := kind.String(), IsProxyGroup(kind.Group); {
	case slices.Contains(holders, name):
		return Holder
	case slices.ContainsFunc(targets, func(t Target) bool { return !workload.MatchString(t.Kind) }) && !isScaler(kind):
		return Policy
	case slices.Contains(routes, name), isProxy && routeKind.MatchString(kind.Kind):
		return Routes
	case isProxy, slices.Contains(parts, name), len(targets) > 0 && strings.HasSuffix(kind.Kind, "Policy"):
		return Part
	case !IsBuiltIn(kind):
		return Other
	}
	return None
}

func isScaler(kind source.Kind) bool { return strings.Contains(kind.Group, "autoscaling") }

// RoleByContent returns the role of an object that [RoleOf] takes for an Other. One that
// names hosts and where they lead is a route if its kind says so, and may else make one.
func RoleByContent(kind source.Kind, content Content) Role {
	var hosts, leads bool
	walk(content, func(c Content) {
		for key := range c {
			hosts, leads = hosts || hostKey.MatchString(key), leads || leadKey.MatchString(key)
		}
	})
	switch {
	case kind.Group == gatewayGroup: // which is read unless the user has left it out
	case hosts && leads && routeKind.MatchString(kind.Kind):
		return Routes
	case hosts && leads:
		return Holder
	}
	return Other
}

var (
	hostKey = regexp.MustCompile(`^(host(name)?s?|fqdn|domains?|virtualhost|trafficRouting)$`)
	leadKey = regexp.MustCompile(`^(routes?|paths|backend(Ref)?s?|upstreams?|ingress(es|ClassName)?|trafficRouting)$`)
)

// IsProxyGroup reports whether all kinds of an API group configure a proxy.
func IsProxyGroup(group string) bool { return slices.Contains(groups, group) }

// IsBuiltIn reports whether a kind is one of Kubernetes itself.
func IsBuiltIn(kind source.Kind) bool {
	return !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") && kind.Group != gatewayGroup && !IsProxyGroup(kind.Group)
}

// ActsUnnamed reports whether an object of the role Part takes effect by being there,
// whereas a filter or a backend does nothing until a route names it.
func (o *Object) ActsUnnamed() bool {
	return o.Guard && strings.HasSuffix(o.Kind, "Policy") || o.Content["global"] == "true" || o.Kind == "TLSOption" && o.Name == "default" ||
		slices.Contains(list(`RequestAuthentication PeerAuthentication EnvoyFilter WasmPlugin ApisixGlobalRule AuthService RateLimitService`), o.Kind)
}

const gatewayGroup = "gateway.networking.k8s.io"

// MayMatter reports whether a cluster's objects of a kind may bear on requests, though
// no route names them. Holders do not, since the cluster has what they make.
func MayMatter(kind source.Kind) bool {
	if kind.Group == gatewayGroup && strings.HasPrefix(kind.Kind, "Gateway") || kind.String() == "IngressClass.networking.k8s.io" || kind.String() == "Service" {
		return true
	}
	role := RoleOf(kind, nil)
	return role == Routes || role == Part || role == Other && (strings.HasSuffix(kind.Kind, "Policy") || kind.Group != gatewayGroup && routeKind.MatchString(kind.Kind))
}

// NamedBy yields the unread filters and the backends of other kinds that a route names.
func NamedBy(route *source.IngressValues) iter.Seq[source.Ref] {
	return func(yield func(source.Ref) bool) {
		for f := range route.AllFilters() {
			if e := f.Extension; f.IsUnread() && !yield(source.Ref{Group: e.Group, Kind: e.Kind, Namespace: route.Origin.Namespace, Name: e.Name}) {
				return
			}
		}
		for _, t := range route.Targets {
			if r := t.Resource; r != nil && !yield(source.Ref{Group: r.Group, Kind: r.Kind, Namespace: cmp.Or(t.Namespace, route.Origin.Namespace), Name: t.Name}) {
				return
			}
		}
	}
}

// ServicesOf yields the Services that a route sends anything to: its targets, its
// mirrors and those that its policies ask.
func ServicesOf(route *source.IngressValues) iter.Seq[*source.Target] {
	return func(yield func(*source.Target) bool) {
		each := func(targets ...source.Target) bool {
			for i := range targets {
				if t := &targets[i]; t.Resource == nil && t.Name != "" && !yield(t) {
					return false
				}
			}
			return true
		}
		if !each(route.Targets...) {
			return
		}
		for f := range route.AllFilters() {
			if f.Mirror != nil && !each(f.Mirror.Target) || f.Policy != nil && !each(f.Policy.Services...) {
				return
			}
		}
	}
}

// SuggestsGuard reports whether the name of a kind or a field speaks of access.
func SuggestsGuard(name string) bool { return guardWord.MatchString(name) }
