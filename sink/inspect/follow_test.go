package inspect_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestErrorPagesAnswerInPlaceOfARefusal(t *testing.T) {
	const key = "nginx.ingress.kubernetes.io/"
	f := feedtest.Start(t, routefeed.Resolve(nginx.New()))
	f.Assume(kinds.IngressClass, true)
	f.Apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}")
	for annotations, want := range map[string]string{
		"'403'":                                  "fails with 404: a guard refuses the request, and the error pages make 404 of that 403",
		"'503'":                                  "fails with 403: a guard refuses the request",
		"'403', " + key + "default-backend: web": "fails with 403: a guard refuses the request, and the Service web gives the page and may change the status",
	} {
		f.Apply("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, annotations: {" + key + "whitelist-source-range: 10.0.0.0/8, " + key +
			"custom-http-errors: " + annotations + "}}, spec: {rules: [{host: a.test, http: {paths: [{path: /, pathType: Prefix, backend: " + webBackend + "}]}}]}}")
		d := inspect.Follow(f.Table, memory.Scope{}, httptest.NewRequest(http.MethodGet, "http://a.test/", nil)).Destinations[0]
		d.Guards = nil
		assert.Equal(t, want, d.String())
	}
}
