package command_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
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
	var spans output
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
	run.stderr.await(t, "no route belongs to the class or Gateway")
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

func TestProxyOutlastsTheReaderOfItsAccessLog(t *testing.T) {
	reader, stdout, err := os.Pipe()
	require.NoError(t, err)
	defer stdout.Close()
	require.NoError(t, reader.Close())
	var stderr output
	cmd := exec.Command(os.Args[0], "proxy", "-f", tempFile(t, "app.yaml", hostIngress("a", "a.test")), "--listen", "127.0.0.1:0", "--access-log", "-")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), asCommand+"=1"), stdout, &stderr
	require.NoError(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	address := listenAddress(t, &stderr)
	throughProxy(address, "b.test", "/")
	stderr.await(t, "has lost lines")
	assert.Regexp(t, "^404 ", throughProxy(address, "b.test", "/"))
}

func TestProxyStopsWhileNobodyReadsItsAccessLog(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the log's last lines")
	}
	reader, stdout := io.Pipe()
	defer reader.Close()
	var stderr output
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	args := []string{"proxy", "-f", tempFile(t, "app.yaml", hostIngress("a", "a.test")), "--listen", "127.0.0.1:0", "--access-log", "-"}
	go func() {
		fmt.Fprintln(&stderr, "exit", command.Run(ctx, plugins.Registry(), args, command.Streams{In: http.NoBody, Out: stdout, Err: &stderr}))
	}()
	throughProxy(listenAddress(t, &stderr), "b.test", "/")
	_, err := reader.Read(make([]byte, 1)) // the rest of the line stays in the write
	require.NoError(t, err)
	stop()
	stderr.await(t, "exit 0")
}
