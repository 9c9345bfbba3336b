package manifest

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/routefeed/routefeed/internal/spelling"
	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var ingressKind = kinds.Ingress.Kind

// A conversion turns an object of an old API version into a current one.
type conversion struct {
	kind    source.Kind
	convert func(object *yaml.Node)
}

var retired = map[header]conversion{
	{"extensions/v1beta1", "Ingress"}:             {ingressKind, convertIngress},
	{"networking.k8s.io/v1beta1", "Ingress"}:      {ingressKind, convertIngress},
	{"networking.k8s.io/v1beta1", "IngressClass"}: {kinds.IngressClass.Kind, sameFields},
	{"discovery.k8s.io/v1beta1", "EndpointSlice"}: {kinds.EndpointSlice.Kind, convertEndpointSlice},
	{"v1", "Endpoints"}:                           {kinds.EndpointSlice.Kind, convertEndpoints},

	{"gateway.networking.k8s.io/v1beta1", "GatewayClass"}:      {kinds.GatewayClass.Kind, sameFields},
	{"gateway.networking.k8s.io/v1beta1", "Gateway"}:           {kinds.Gateway.Kind, sameFields},
	{"gateway.networking.k8s.io/v1beta1", "HTTPRoute"}:         {kinds.HTTPRoute.Kind, sameFields},
	{"gateway.networking.k8s.io/v1alpha2", "GatewayClass"}:     {kinds.GatewayClass.Kind, sameFields},
	{"gateway.networking.k8s.io/v1alpha2", "Gateway"}:          {kinds.Gateway.Kind, sameFields},
	{"gateway.networking.k8s.io/v1alpha2", "HTTPRoute"}:        {kinds.HTTPRoute.Kind, sameFields},
	{"gateway.networking.k8s.io/v1alpha2", "GRPCRoute"}:        {kinds.GRPCRoute.Kind, sameFields},
	{"gateway.networking.k8s.io/v1alpha2", "ReferenceGrant"}:   {kinds.ReferenceGrant.Kind, sameFields},
	{"gateway.networking.k8s.io/v1alpha2", "ReferencePolicy"}:  {kinds.ReferenceGrant.Kind, sameFields},
	{"gateway.networking.k8s.io/v1alpha2", "BackendTLSPolicy"}: {kinds.BackendTLSPolicy.Kind, convertBackendTLSPolicy},
	{"gateway.networking.k8s.io/v1alpha3", "BackendTLSPolicy"}: {kinds.BackendTLSPolicy.Kind, sameFields},
	{"gateway.networking.x-k8s.io/v1alpha1", "XListenerSet"}:   {kinds.ListenerSet.Kind, sameFields},
}

func sameFields(*yaml.Node) {}

func convertIngress(object *yaml.Node) {
	spec := yamlfile.Field(object, "spec")
	rename(spec, "backend", "defaultBackend")
	convertBackend(yamlfile.Field(spec, "defaultBackend"))
	for _, rule := range elements(spec, "rules") {
		for _, path := range elements(yamlfile.Field(rule, "http"), "paths") {
			if text(path, "pathType") == "" {
				set(path, "pathType", stringNode("ImplementationSpecific"))
			}
			convertBackend(yamlfile.Field(path, "backend"))
		}
	}
}

func convertBackend(backend *yaml.Node) {
	for _, pair := range pairs(backend) {
		switch key, value := pair[0].Value, pair[1]; {
		case value.Tag == "!!null":
		case key == "serviceName":
			add(ensure(backend, "service"), "name", value)
		case key == "servicePort" && isNumber(value):
			add(ensure(ensure(backend, "service"), "port"), "number", value)
		case key == "servicePort":
			add(ensure(ensure(backend, "service"), "port"), "name", value)
		}
	}
	take(backend, "serviceName")
	take(backend, "servicePort")
}

// isNumber also holds for a quoted number, which is never a port's name.
func isNumber(node *yaml.Node) bool {
	_, err := strconv.Atoi(node.Value)
	return err == nil || node.Tag == "!!int" || node.Tag == "!!float"
}

func isRetiredIngressField(field string) bool {
	return field == "spec.backend" || strings.HasSuffix(field, "ackend.serviceName") || strings.HasSuffix(field, "ackend.servicePort")
}

func convertEndpointSlice(object *yaml.Node) {
	for _, endpoint := range elements(object, "endpoints") {
		topology := yamlfile.Field(endpoint, "topology")
		if zone := take(topology, "topology.kubernetes.io/zone"); zone != nil {
			set(endpoint, "zone", zone)
		}
		if host := yamlfile.Field(topology, "kubernetes.io/hostname"); host != nil && text(endpoint, "nodeName") == "" {
			set(endpoint, "nodeName", host)
		}
		rename(endpoint, "topology", "deprecatedTopology")
	}
}

// convertEndpoints mirrors an Endpoints object, as a cluster would. A slice has one
// set of ports, so further subsets stay behind, and are reported as not read.
func convertEndpoints(object *yaml.Node) {
	metadata, subsets := ensure(object, "metadata"), elements(object, "subsets")
	set(ensure(metadata, "labels"), "kubernetes.io/service-name", stringNode(text(metadata, "name")))
	family, endpoints := "IPv4", &yaml.Node{Kind: yaml.SequenceNode}
	if len(subsets) > 0 {
		for _, list := range []string{"addresses", "notReadyAddresses"} {
			for _, address := range elements(subsets[0], list) {
				if strings.Contains(text(address, "ip"), ":") && len(endpoints.Content) == 0 {
					family = "IPv6"
				}
				if ip := take(address, "ip"); ip != nil {
					set(address, "addresses", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{ip}})
				}
				set(ensure(address, "conditions"), "ready", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(list == "addresses")})
				endpoints.Content = append(endpoints.Content, address)
			}
		}
		if ports := yamlfile.Field(subsets[0], "ports"); ports != nil {
			set(object, "ports", ports)
		}
	}
	if len(subsets) <= 1 {
		take(object, "subsets")
	} else {
		rename(object, "subsets", "subsets[1:]")
	}
	set(object, "addressType", stringNode(family))
	set(object, "endpoints", endpoints)
}

func convertBackendTLSPolicy(object *yaml.Node) {
	spec := yamlfile.Field(object, "spec")
	if target := take(spec, "targetRef"); target != nil {
		set(spec, "targetRefs", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{target}})
	}
	validation := yamlfile.Field(spec, "tls")
	rename(validation, "caCertRefs", "caCertificateRefs")
	rename(validation, "wellKnownCACerts", "wellKnownCACertificates")
	rename(spec, "tls", "validation")
}

func apiVersion(kind source.Kind, version string) string {
	return strings.TrimPrefix(kind.Group+"/"+version, "/")
}

var versionName = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

// nearMiss returns the watched kind that a kind is probably a slip for. A
// namesake in somebody else's group, such as Istio's Gateway, is none.
func (r *reader) nearMiss(kind source.Kind, version string) *source.Watch {
	kind.Kind = strings.TrimFunc(norm.NFKC.String(kind.Kind), func(r rune) bool { return r == ' ' || isUnseen(r) })
	group := strings.TrimFunc(kind.Group, isUnseen)
	if group == "" && !versionName.MatchString(version) {
		group = version // the version is what was left out
	}
	official := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") || strings.HasSuffix(group, "networking.x-k8s.io")
	for i, w := range r.watches {
		sameKind := strings.EqualFold(kind.Kind, w.Kind.Kind)
		nearKind := spelling.Near(kind.Kind, w.Kind.Kind, 1) || strings.EqualFold(kind.Kind, w.Plural)
		nearGroup := spelling.Near(group, w.Kind.Group, 2) || group == "extensions"
		if sameKind && official || nearKind && nearGroup {
			return &r.watches[i]
		}
	}
	return nil
}
