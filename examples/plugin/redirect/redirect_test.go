package redirect_test

import (
	"fmt"
	"net/url"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"example.com/routefeed-plugin/redirect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/sourcetest"
)

func TestContract(t *testing.T) {
	text, err := os.ReadFile("../example/manifests.yaml")
	require.NoError(t, err)
	sourcetest.RunAdapter(t, sourcetest.AdapterSubject{Adapter: redirect.New(), Manifests: string(text)})
}

func TestAdapt(t *testing.T) {
	const start = "gateway: {name: edge}, hosts: [a.test], "
	for spec, want := range map[string][]string{
		start + "to: 'https://b.test'":                                        {"a.test 302 https://b.test/x?y"},
		start + "to: 'http://b.test:81/old', permanent: true":                 {"a.test 301 http://b.test:81/old/x?y"},
		start + "to: b.test":                                                  {"spec.to"},
		start + "to: 'https://b.test/?q'":                                     {"spec.to"},
		start + "to: 'https://b.test:99999'":                                  {"spec.to"},
		start + "to: [1]":                                                     {"spec"},
		"hosts: [a.test], to: 'https://b.test'":                               {"spec.gateway.name"},
		"gateway: {name: edge}, to: 'https://b.test'":                         {"spec.hosts"},
		"gateway: {name: edge}, hosts: ['', '*.a.test'], to: 'http://b.test'": {"*.a.test 302 http://b.test/x?y", "spec.hosts[0]"},
	} {
		var obj unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte("{kind: Redirect, spec: {"+spec+"}}"), &obj))
		var d source.Draft
		require.NoError(t, redirect.New().Adapt(&obj, &d))
		var got []string
		for _, route := range d.Routes {
			r := route.Filters[0].Redirect
			location, _ := r.Location(&route, &url.URL{Scheme: "http", Host: "a.test", RawQuery: "y"}, "/x")
			got = append(got, fmt.Sprint(route.Host, " ", r.Status, " ", location))
		}
		for _, f := range d.Findings {
			got = append(got, f.Field)
		}
		assert.Equal(t, want, got, spec)
	}
}
