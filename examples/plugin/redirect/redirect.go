// Package redirect is the adapter for the kind Redirect, which has a Gateway
// send all requests for some hosts to another URL.
package redirect

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Resource describes the kind. The resolver "attach" must list it among its
// route kinds.
var Resource = source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Redirect"}, Plural: "redirects", Versions: []string{"v1"}}

type spec struct {
	Gateway struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"gateway"`
	Hosts     []string `json:"hosts"`
	To        string   `json:"to"`
	Permanent bool     `json:"permanent"`
}

// New returns the adapter.
func New() source.Adapter { return source.NewAdapter(Resource, adapt) }

func adapt(obj *unstructured.Unstructured, d *source.Draft) error {
	var typed struct {
		Spec spec `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed); err != nil {
		d.Findf(source.Error, source.CodeInvalid, "spec", "a field has the wrong type: %v", err)
		return nil
	}
	s := typed.Spec
	filter, err := s.filter()
	switch {
	case err != nil:
		d.Findf(source.Error, source.CodeInvalid, "spec.to", "%v", err)
	case s.Gateway.Name == "":
		d.Findf(source.Error, source.CodeInvalid, "spec.gateway.name", "name the Gateway that serves the redirect")
	case len(s.Hosts) == 0:
		d.Findf(source.Error, source.CodeInvalid, "spec.hosts", "list at least one host")
	default:
		s.addRoutes(d, filter)
	}
	return nil
}

func (s *spec) addRoutes(d *source.Draft, filter source.Filter) {
	var hosts []string
	for i, host := range s.Hosts {
		field := fmt.Sprintf("spec.hosts[%d]", i)
		if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) > 0 {
			d.Findf(source.Error, source.CodeInvalid, field, "%q is no lower-case DNS name or wildcard", host)
			continue
		}
		hosts = append(hosts, host)
		d.Routes = append(d.Routes, source.IngressValues{Host: host, AnyDepth: true, Path: "/", Filters: []source.Filter{filter}, Field: field})
	}
	if len(hosts) > 0 { // a binding without any asks for every host
		gateway := kinds.Gateway.Kind
		parent := source.ParentRef{Group: gateway.Group, Kind: gateway.Kind, Namespace: s.Gateway.Namespace, Name: s.Gateway.Name}
		d.Binding = &source.Binding{Gateways: true, Parents: []source.ParentRef{parent}, Hostnames: hosts}
	}
}

// filter returns a redirect that puts the request's path below that of the URL.
func (s *spec) filter() (source.Filter, error) {
	to, err := url.Parse(s.To)
	if err != nil || to.Scheme != "http" && to.Scheme != "https" || to.Hostname() == "" || to.User != nil || to.RawQuery+to.Fragment != "" {
		return source.Filter{}, fmt.Errorf("%q is no http or https URL without a user, query or fragment", s.To)
	}
	port, err := strconv.ParseUint(cmp.Or(to.Port(), "0"), 10, 16)
	if err != nil {
		return source.Filter{}, fmt.Errorf("the port of %q is out of range", s.To)
	}
	redirect := &source.Redirect{
		Status: http.StatusFound, Scheme: to.Scheme, Host: to.Hostname(), Port: int32(port),
		Path: &source.PathRewrite{Type: source.RewritePrefix, Value: cmp.Or(to.EscapedPath(), "/")},
	}
	if s.Permanent {
		redirect.Status = http.StatusMovedPermanently
	}
	return source.Filter{Redirect: redirect}, nil
}
