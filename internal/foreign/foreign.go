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

// A Set has all such objects of one source.
type Set struct {
	Source  string
	Objects []Object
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
	// Digest stands for what it says, and Aim for its Targets.
	Digest, Aim uint64
	Targets     []Target
}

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
	parts = list(`BackendConfig.cloud.google.com CiliumEnvoyConfig.cilium.io CiliumClusterwideEnvoyConfig.cilium.io`)
	// All kinds of these groups configure a proxy.
	groups = list(`traefik.io traefik.containo.us networking.istio.io security.istio.io extensions.istio.io projectcontour.io
		route.openshift.io apisix.apache.org getambassador.io k8s.nginx.org gateway.nginx.org configuration.konghq.com
		gateway.envoyproxy.io gateway.kgateway.dev gateway.solo.io gloo.solo.io elbv2.k8s.aws gateway.k8s.aws networking.gke.io
		ingress.v1.haproxy.org ingress.v3.haproxy.org kuadrant.io gateway.networking.x-k8s.io inference.networking.k8s.io`)

	routeKind  = regexp.MustCompile(`Route(TCP|UDP|Table)?$|Ingress$|Mapping$|^Virtual(Service|Server)$|^(HTTPProxy|TransportServer)$`)
	targetKind = regexp.MustCompile(`Route$|^(Gateway|GatewayClass|X?ListenerSet|Ingress|Service)$`)
	guardWord  = regexp.MustCompile(`(?i)auth|jwt|oidc|apikey|waf|coraza|(allow|white|deny|black)list|cidr|ratelimit|restriction|clientvalidation|^(iap|securityPolicy|accessControl)$`)
)

// RoleOf returns the role of an object of a kind that is not read.
func RoleOf(kind source.Kind, targets []Target) Role {
	switch name, ofProxy := kind.String(), slices.Contains(groups, kind.Group); {
	case slices.Contains(holders, name):
		return Holder
	case slices.ContainsFunc(targets, func(t Target) bool { return targetKind.MatchString(t.Kind) }):
		return Policy
	case slices.Contains(routes, name), ofProxy && routeKind.MatchString(kind.Kind):
		return Routes
	case ofProxy, slices.Contains(parts, name), len(targets) > 0 && strings.HasSuffix(kind.Kind, "Policy"):
		return Part
	case !isBuiltIn(kind):
		return Other
	}
	return None
}

func isBuiltIn(kind source.Kind) bool {
	return !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") && kind.Group != gatewayGroup
}

const gatewayGroup = "gateway.networking.k8s.io"

// MayMatter reports whether a cluster's objects of a kind may bear on requests, though
// no route names them. Holders do not, since the cluster has what they make.
func MayMatter(kind source.Kind) bool {
	if kind.Group == gatewayGroup && strings.HasPrefix(kind.Kind, "Gateway") || kind.String() == "IngressClass.networking.k8s.io" {
		return true
	}
	role := RoleOf(kind, nil)
	return role == Routes || role == Part || role == Other && strings.HasSuffix(kind.Kind, "Policy")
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

// SuggestsGuard reports whether the name of a kind or a field speaks of access.
func SuggestsGuard(name string) bool { return guardWord.MatchString(name) }
