package proxy_test

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/sink/proxy"
)

// The rig's dialer leads each address to a pod of the test's own, so nothing else is dialled.
func TestAnExternalNameDoesNotLeadInside(t *testing.T) {
	r := newRig(t, proxy.WithExternalNames())
	server, _ := r.pods.Load(r.pod(echo("pod")) + ":8080")
	r.route(toWeb)
	admin, err := outside.Listen("127.0.0.1:0")
	require.NoError(t, err)
	defer admin.Close()
	own := ":" + strconv.Itoa(admin.Addr().(*net.TCPAddr).Port)
	for address, want := range map[string]int{
		"db.example.com:80": 200, "localhost:9": 200, "localhost" + own: 502, "127.0.0.1" + own: 502, "0.0.0.0" + own: 502, "169.254.0.7:80": 502,
	} {
		name, port, _ := strings.Cut(address, ":")
		r.pods.Store(address, server)
		r.Apply("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: ExternalName, externalName: " + name + ", ports: [{port: 80, targetPort: " + port + "}]}}")
		assert.Equal(t, want, r.get("/").status, address)
	}
}

func TestARequestThatIsTooCostlyToMatchIsRefused(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.route(toWeb, fmt.Sprintf("matches: [{path: {type: RegularExpression, value: '.*[a-z]{1000}[0-9]'}}], %s", toWeb))
	assert.Equal(t, http.StatusOK, r.get("/"+strings.Repeat("a", 1000)).status)
	assert.Equal(t, http.StatusRequestURITooLong, r.get("/"+strings.Repeat("a", 60_000)).status)
}
