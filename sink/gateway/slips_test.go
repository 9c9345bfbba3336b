package gateway_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestAStreamOutlastsASecretThatIsGoneForAMoment(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const drain = 2 * time.Second
	server, err := gateway.New(memory.New(), loopback(24), gateway.WithDrainTimeout(drain))
	require.NoError(t, err)
	r := startWith(t, server)
	ticker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			_, _ = io.WriteString(w, "tick\n")
			_ = http.NewResponseController(w).Flush()
		}
	}))
	cert := secret(t, "cert")
	r.apply(serviceFor(t, "ticks", ticker), route("ticks", "name: edge", "ticks"), cert, gatewayOf("edge", 2001, listeners(httpsListener("web", secure, "", "cert"))))
	resp, err := dial(t, r.address("edge"), &tls.Config{}).Get(fmt.Sprintf("https://example.com:%d/", secure))
	require.NoError(t, err)
	defer resp.Body.Close()

	r.Delete(kinds.Secret, "default", "cert")
	r.apply(cert)
	lines := bufio.NewScanner(resp.Body)
	for start := time.Now(); time.Since(start) < drain*3/2; {
		require.True(t, lines.Scan(), "cut off: %v", lines.Err())
	}
	r.Delete(kinds.Secret, "default", "cert")
	_, err = io.Copy(io.Discard, resp.Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "a port that stays closed still ends its streams")
}

func TestAnUnknownAppProtocol(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses)
	service := backend(t, "shop")
	speaking := func(protocol string) string {
		return strings.Replace(service, "port: 80}", "port: 80, appProtocol: "+protocol+"}", 1)
	}
	r.apply(ingressClass, speaking("example.com/secure"), gatewayOf("edge", 2001, anyHost), route("route", "name: edge", "shop"),
		ingress("ingress", 2001, "example.org", "shop", ""))
	assert.Equal(t, "500", get(t, addresses.Addr(), "example.com", plain))
	assert.Equal(t, "shop", get(t, addresses.Addr(), "example.org", plain))
	var reasons []string
	for _, f := range r.Findings() {
		reasons = append(reasons, fmt.Sprint(f.Origin.Name, " ", f.Severity, " ", f.Reason))
	}
	assert.ElementsMatch(t, []string{"route error UnsupportedProtocol", "ingress warning "}, reasons)

	r.apply(speaking("HTTP"))
	assert.Equal(t, "shop", get(t, addresses.Addr(), "example.com", plain))
	assert.Empty(t, r.Findings())
}
