package command_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProxyShowsWhatItServes(t *testing.T) {
	app := tempFile(t, "app.yaml", hostIngress("a", "a.test")+fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: a}, subsets: [{addresses: [{ip: 127.0.0.1}], notReadyAddresses: [{ip: 127.0.0.2}], ports: [{port: %d}]}]}
`, loopbackPod(t, sayClient)))
	run := invokeInBackground(t, "proxy", "-f", app, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--pprof", "127.0.0.1:0", "--access-log", "-")
	address := listenAddress(t, &run.stderr)
	logged := func(pattern string) string {
		run.stderr.await(t, pattern)
		return regexp.MustCompile(pattern).FindStringSubmatch(run.stderr.String())[1]
	}
	admin, profiles := logged(`admin=(\S+)\s`), logged(`url=http://(\S+)/debug`)

	assert.Equal(t, "200 for 127.0.0.1", throughProxy(address, "a.test", "/seen"))
	run.stdout.await(t, `"path":"/seen","status":200,.*"route":"Ingress default/a",.*"backend":"default/a:80"`)
	assert.Regexp(t, `routefeed_proxy_requests_total\{backend="default/a:80",code="2xx",kind="Ingress",route="a",route_namespace="default",sink="proxy",.*\} 1\n`,
		throughProxy(admin, admin, "/metrics"))
	assert.Regexp(t, "^200 ", throughProxy(profiles, profiles, "/debug/pprof/heap"))
	assert.Regexp(t, "^40[34] ", throughProxy(admin, admin, "/debug/pprof/heap"))
}

func TestProxyTracesRequests(t *testing.T) {
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "10")
	var spans transcript
	collector := loopbackPod(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(&spans, "%s %q", r.URL.Path, body)
	})
	pod := loopbackPod(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Traceparent")) })
	run := invokeInBackground(t, "proxy", "-f", tempFile(t, "app.yaml", loopbackApp(pod)), "--listen", "127.0.0.1:0", "--traces", fmt.Sprint("http://127.0.0.1:", collector))
	assert.Regexp(t, "^200 00-[0-9a-f]{32}-[0-9a-f]{16}-0[13]$", throughProxy(listenAddress(t, &run.stderr), "a.test", "/seen"))
	spans.await(t, `/v1/traces .*routefeed.*Ingress default/a.*/seen`)
}

func TestProxyListensForOneClass(t *testing.T) {
	app := tempFile(t, "app.yaml", loopbackApp(loopbackPod(t, sayClient)))
	run := invokeInBackground(t, "proxy", "-f", app, "--listen", "127.0.0.1:0", "--ingress-class", "other")
	assert.Regexp(t, "^404 ", throughProxy(listenAddress(t, &run.stderr), "a.test", "/"))
}

func TestProxyRefusesFlagsThatCannotWork(t *testing.T) {
	app := tempFile(t, "app.yaml", hostIngress("a", "a.test"))
	for flag, message := range map[string]string{
		"--proxy-protocol":          "--proxy-protocol: name the balancers",
		"--max-requests=-1":         "--max-requests: use a number above zero",
		"--pause-timeout=0":         "cannot be turned off",
		"--access-log=" + app + "/": "--access-log: open",
		"--default-certificate=a/b": "needs --controller-name",
		"--gateway=edge":            "--gateway: ",
		"--pprof=6060":              `--pprof: "6060" is not`,
	} {
		assert.Contains(t, invoke(t, "proxy", "-f", app, "--listen", "127.0.0.1:0", flag).stderr, message)
	}
}
