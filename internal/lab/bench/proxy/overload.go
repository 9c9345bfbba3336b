package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/testing/testcert"
)

// overloadTimeout stands in for the proxy's timeouts, which only take longer.
const overloadTimeout = 10 * time.Second

// The good client has a Service of its own, since a hung one has no time limit.
const overloadObjects = `{apiVersion: v1, kind: Service, metadata: {name: good}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: good, labels: {kubernetes.io/service-name: good}},
 addressType: IPv4, ports: [{port: 9000}], endpoints: [{addresses: [127.0.0.1]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: h2c}, spec: {ports: [{port: 80, appProtocol: kubernetes.io/h2c}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: h2c, labels: {kubernetes.io/service-name: h2c}},
 addressType: IPv4, ports: [{port: 9001, appProtocol: kubernetes.io/h2c}], endpoints: [{addresses: [127.0.0.1]}]}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: all}, spec: {ingressClassName: edge, rules: [{http: {paths: [
 {path: /, pathType: Prefix, backend: {service: {name: pods, port: {number: 80}}}},
 {path: /small, pathType: Prefix, backend: {service: {name: good, port: {number: 80}}}},
 {path: /h2c, pathType: Prefix, backend: {service: {name: h2c, port: {number: 80}}}}]}}]}}
---
`

// overloadProxy sets each kind of nuisance on a new proxy with the default limits.
// It fails if the proxy dies, or keeps a good client out.
func overloadProxy(t *scope) {
	serveNuisances(t)
	objects := filepath.Join(t.TempDir(), "objects.yaml")
	require.NoError(t, os.WriteFile(objects, []byte(forwardObjects+overloadObjects+testcert.New(t, "bench").Secret("tls")), 0o600))
	title := "Overload, with no cap on memory"
	if *cgroup != "" {
		title = "Overload, in the control group " + *cgroup
	}
	table := measure.NewTable(title, "Clients that", "Number", "Peak memory, MB", "Socket buffers, MB", "/healthz meanwhile", "A good client gets in after")
	defer table.Print()
	for _, n := range nuisances() {
		if !strings.Contains(n.name, *only) {
			continue
		}
		p := &contender{startCapped(t, command, "proxy", "-f", objects, "--controller-name", "example.com/bench", "--address", "127.0.0.4",
			"--ingress-ports", "8000,8443", "--default-certificate", "default/tls", "--admin", "127.0.0.1:9090",
			"--pause-timeout", overloadTimeout.String(), "--header-timeout", overloadTimeout.String()), "127.0.0.4"}
		good := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
		awaitGood := func() {
			for deadline := time.Now().Add(time.Minute); fetch(good, p.url("http", "/small")) != nil; time.Sleep(100 * time.Millisecond) {
				p.peak() // fails if it has died
				require.True(t, time.Now().Before(deadline), "%s: a good client stays out", n.name)
			}
		}
		awaitGood()
		socketPeak()
		conns := n.connect(t, p)
		health := measure.Time(func() {
			res, err := good.Get("http://127.0.0.1:9090/healthz")
			require.NoError(t, err, n.name)
			res.Body.Close()
		})
		back := measure.Time(awaitGood)
		time.Sleep(overloadTimeout - back)
		awaitGood()
		table.Row(n.name, fmt.Sprint(n.clients), p.peak(), socketPeak(), health, back)
		p.stop()
		for _, c := range conns {
			c.Close()
		}
	}
}

// startCapped joins the control group before the program runs, which reads its limit as in a container.
func startCapped(t *scope, path string, args ...string) *process {
	if *cgroup == "" {
		return start(t, nil, path, args...)
	}
	return start(t, nil, "/bin/sh", append([]string{"-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, *cgroup, path}, args...)...)
}

// socketPeak returns the most since the last call. Version 1 of control groups keeps
// that beside the cap, once memory.kmem.tcp.limit_in_bytes is set; version 2 within it.
func socketPeak() string {
	file := filepath.Join(*cgroup, "memory.kmem.tcp.max_usage_in_bytes")
	text, err := os.ReadFile(file)
	if err != nil {
		return "–"
	}
	_ = os.WriteFile(file, []byte("0"), 0o600) // at worst the next figure is too high
	bytes, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return strconv.Itoa(bytes / 1e6)
}
