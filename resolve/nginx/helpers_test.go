package nginx_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const prefix = "nginx.ingress.kubernetes.io/"

// start runs a feed with the dialect, in which Services and classes are assumed.
func start(t testing.TB, opts ...nginx.Option) *feedtest.Feed {
	f := feedtest.Start(t, routefeed.Resolve(nginx.New(opts...)))
	f.Assume(kinds.Service, true)
	f.Assume(kinds.IngressClass, true)
	return f
}

// ingress builds an Ingress from lines of these forms:
//
//	Prefix HOST/PATH SERVICE   (or Exact, or Specific)
//	NAME: VALUE                an annotation
//	tls HOST, default SERVICE, class NAME, namespace NAME, created SECOND
func ingress(name string, lines ...string) *networkingv1.Ingress {
	ing := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Annotations: map[string]string{}}}
	backend := func(name string) networkingv1.IngressBackend {
		return networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: name, Port: networkingv1.ServiceBackendPort{Number: 80}}}
	}
	for _, line := range lines {
		switch word, rest, _ := strings.Cut(line, " "); word {
		case "Prefix", "Exact", "Specific":
			slash, space := strings.Index(rest, "/"), strings.LastIndex(rest, " ")
			pathType := networkingv1.PathType(strings.Replace(word, "Specific", "ImplementationSpecific", 1))
			rule := networkingv1.IngressRule{Host: rest[:slash]}
			rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{
				{Path: rest[slash:space], PathType: &pathType, Backend: backend(rest[space+1:])},
			}}
			ing.Spec.Rules = append(ing.Spec.Rules, rule)
		case "tls":
			ing.Spec.TLS = append(ing.Spec.TLS, networkingv1.IngressTLS{Hosts: []string{rest}, SecretName: "cert"})
		case "default":
			ing.Spec.DefaultBackend = new(backend(rest))
		case "class":
			ing.Spec.IngressClassName = &rest
		case "namespace":
			ing.Namespace = rest
		case "created":
			ing.CreationTimestamp = metav1.NewTime(time.Unix(int64(rest[0]), 0))
		default:
			ing.Annotations[prefix+strings.TrimSuffix(word, ":")] = rest
		}
	}
	return ing
}

// answer returns what becomes of a request, which is a URL and headers apart by
// " | ": "404", "fails", "STATUS LOCATION", or the targets, with their weights if
// there are several, and the path if it is rewritten.
func answer(t testing.TB, f *feedtest.Feed, request string) string {
	parts := strings.Split(request, " | ")
	req, err := http.NewRequest(http.MethodGet, parts[0], nil)
	require.NoError(t, err)
	for _, header := range parts[1:] {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Add(name, value)
	}
	match, ok := f.Table.Lookup(req)
	if !ok {
		return "404"
	}
	var words []string
	for _, target := range match.Route.Targets {
		if len(match.Route.Targets) > 1 {
			target.Name += fmt.Sprintf("=%d", target.Weight)
		}
		words = append(words, target.Name)
	}
	for _, filter := range match.Route.Filters {
		switch {
		case filter.Extension != nil:
			return "fails"
		case filter.Rewrite != nil:
			words = append(words, filter.Rewrite.Path.Apply(match.Route, match.Path()))
		case filter.Redirect != nil:
			if location, ok := filter.Redirect.Location(match.Route, req.URL, match.Path()); ok {
				return fmt.Sprintf("%d %s", filter.Redirect.Status, location)
			}
		}
	}
	if match.Route.FailStatus == http.StatusNotFound {
		return "404"
	}
	return cmp.Or(strings.Join(words, " "), "fails")
}

// problems returns the errors and warnings, each as "NAME SEVERITY CODE FIELD",
// where an annotation's field is its short name and a rule's is its index.
func problems(f *feedtest.Feed) (all []string) {
	short := strings.NewReplacer("metadata.annotations["+prefix, "", "spec.rules[", "", "].http.paths[0]", "", "]", "")
	for _, finding := range f.Findings() {
		if finding.Severity != source.Note {
			all = append(all, fmt.Sprintf("%s %s %s %s", finding.Origin.Name, finding.Severity, finding.Code, short.Replace(finding.Field)))
		}
	}
	return all
}
