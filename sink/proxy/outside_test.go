package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/sink/proxy"
)

// The rig's dialer leads each address to a pod of the test's own, so nothing else is dialled.
func TestAnExternalNameDoesNotLeadInside(t *testing.T) {
	r := newRig(t, proxy.WithExternalNames())
	server, _ := r.pods.Load(r.pod(echo("pod")) + ":8080")
	r.route(toWeb)
	for name, want := range map[string]int{"db.example.com": 200, "localhost": 502, "127.0.0.1": 502, "169.254.0.7": 502} {
		r.pods.Store(name+":80", server)
		r.Apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: ExternalName, externalName: " + name + "}}")
		assert.Equal(t, want, r.get("/").status, name)
	}
}

func TestARequestThatIsTooCostlyToMatchIsRefused(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.route(toWeb, fmt.Sprintf("matches: [{path: {type: RegularExpression, value: '.*[a-z]{1000}[0-9]'}}], %s", toWeb))
	assert.Equal(t, http.StatusOK, r.get("/"+strings.Repeat("a", 1000)).status)
	assert.Equal(t, http.StatusRequestURITooLong, r.get("/"+strings.Repeat("a", 60_000)).status)
}
