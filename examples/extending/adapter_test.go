package extending

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/sourcetest"
)

var apps = source.Resource{Kind: source.Kind{Group: "example.com", Kind: "App"}, Plural: "apps", Versions: []string{"v1"}}

// appAdapter leads an App's domain to the Service of the App's name.
var appAdapter = source.NewAdapter(apps, func(app *unstructured.Unstructured, d *source.Draft) error {
	domain, _, _ := unstructured.NestedString(app.Object, "spec", "domain")
	if domain == "" {
		d.Findf(source.Error, source.CodeInvalid, "spec.domain", "an App needs a domain")
		return nil
	}
	d.Routes = append(d.Routes, source.IngressValues{
		Host: domain, Path: "/", Field: "spec.domain",
		Targets: []source.Target{source.ServiceTarget(app.GetNamespace(), app.GetName(), 80)},
	})
	return nil
})

func TestAppAdapter(t *testing.T) {
	sourcetest.RunAdapter(t, sourcetest.AdapterSubject{
		Adapter:   appAdapter,
		Manifests: "{apiVersion: example.com/v1, kind: App, metadata: {name: cart}, spec: {domain: cart.example.com}}",
	})
}
