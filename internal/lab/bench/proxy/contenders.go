package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcert"
)

const (
	forwardHosts = 1000
	smallBody    = 1 << 10
	fixedRate    = 1000
)

// A contender is a proxy on an address of its own, with one backend for all hosts.
// It keeps its connections, sets the forwarded headers, and uses one process.
type contender struct {
	*process
	address string
}

func (c *contender) url(scheme, path string) string {
	return scheme + "://" + c.address + map[string]string{"http": ":8000", "https": ":8443"}[scheme] + path
}

const nginxConfig = `daemon off; master_process off; pid %[1]s.pid; error_log stderr;
events { worker_connections 4096; }
http {
  access_log off; keepalive_requests 1000000000; server_names_hash_max_size 8192; server_names_hash_bucket_size 128;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  %[2]s
}`

const nginxProxy = `upstream pods { server 127.0.0.1:9000; keepalive 64; keepalive_requests 1000000000; }
ssl_certificate tls.pem; ssl_certificate_key tls.pem; ssl_protocols TLSv1.3;
proxy_http_version 1.1; proxy_max_temp_file_size 0; proxy_set_header Connection ""; proxy_set_header Host $http_host;
proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Host $http_host; proxy_set_header X-Forwarded-Proto $scheme;
`

const haproxyConfig = `global
  nbthread 1
  maxconn 1000
defaults
  mode http
  timeout connect 5s
  timeout client 1m
  timeout server 1m
frontend web
  bind 127.0.0.3:8000
  bind 127.0.0.3:8443 ssl crt %[1]s/tls.pem alpn h2,http/1.1
  option forwardfor
  http-request set-header X-Forwarded-Host %%[req.hdr(host)]
  http-request set-header X-Forwarded-Proto %%[ssl_fc,iif(https,http)]
  use_backend %%[req.hdr(host),map_str(%[1]s/hosts.map)]
backend pods
  http-reuse always
  server pod 127.0.0.1:9000
`

const forwardObjects = `{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}, spec: {controller: example.com/bench}}
---
{apiVersion: v1, kind: Service, metadata: {name: pods}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: pods, labels: {kubernetes.io/service-name: pods}},
 addressType: IPv4, ports: [{port: 9000}], endpoints: [{addresses: [127.0.0.1]}]}
---
`

// startContenders returns nginx, HAProxy, routefeed, and routefeed with its access log and metrics.
func startContenders(t *scope) (all []*contender) {
	dir, id := t.TempDir(), testcert.New(t, "bench")
	write := func(name, text string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	var servers, hosts, ingresses strings.Builder
	for i := range forwardHosts {
		fmt.Fprintf(&servers, "server { listen 127.0.0.2:8000; listen 127.0.0.2:8443 ssl http2; server_name %s; location / { proxy_pass http://pods; } }\n", host(i))
		fmt.Fprintln(&hosts, host(i), "pods")
		fmt.Fprintf(&ingresses, `
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {ingressClassName: edge,
 rules: [{host: %s, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: pods, port: {number: 80}}}}]}}]}}`, name(i), host(i))
	}
	write("tls.pem", id.Certificate+id.Key)
	write("hosts.map", hosts.String())
	write("large", strings.Repeat("x", 10e6))
	nginx := func(name, body string) *process {
		return start(t, nil, "nginx", "-p", dir, "-e", "stderr", "-c", write(name+".conf", fmt.Sprintf(nginxConfig, name, body)))
	}
	nginx("backend", `server { listen 127.0.0.1:9000; root .; sendfile on; location /small { return 200 "`+strings.Repeat("x", smallBody)+`"; } }`)
	objects := write("objects.yaml", forwardObjects+id.Secret("tls")+ingresses.String())
	routefeed := func(address string, more ...string) *contender {
		return &contender{start(t, nil, command, append([]string{"proxy", "-f", objects, "--controller-name", "example.com/bench",
			"--address", address, "--ingress-ports", "8000,8443", "--default-certificate", "default/tls"}, more...)...), address}
	}
	all = []*contender{
		{nginx("proxy", nginxProxy+servers.String()), "127.0.0.2"},
		{start(t, nil, "haproxy", "-db", "-f", write("haproxy.cfg", fmt.Sprintf(haproxyConfig, dir))), "127.0.0.3"},
		routefeed("127.0.0.4"),
		routefeed("127.0.0.5", "--admin", "127.0.0.5:9090", "--access-log", filepath.Join(dir, "access.log")),
	}
	for _, c := range all {
		require.Eventually(t, func() bool { return fetch(prober, c.url("http", "/small")) == nil }, time.Minute, 50*time.Millisecond, c.address)
	}
	return all
}

func fetch(client *http.Client, url string) error {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Host = host(0)
	res, err := client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if n, _ := io.Copy(io.Discard, res.Body); res.StatusCode != http.StatusOK || n != smallBody {
		return fmt.Errorf("%s: %s, with %d bytes", url, res.Status, n)
	}
	return nil
}

// loadHTTP2 keeps 32 streams busy on one connection, which wrk cannot, and counts the requests.
func (c *contender) loadHTTP2(d time.Duration) int {
	transport := &http.Transport{Protocols: new(http.Protocols), TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	transport.Protocols.SetHTTP2(true)
	defer transport.CloseIdleConnections()
	client, end := &http.Client{Transport: transport}, time.Now().Add(d)
	require.NoError(c.t, fetch(client, c.url("https", "/small")))
	var requests atomic.Int64
	var streams sync.WaitGroup
	for range 32 {
		streams.Go(func() {
			for time.Now().Before(end) && assert.NoError(c.t, fetch(client, c.url("https", "/small"))) {
				requests.Add(1)
			}
		})
	}
	streams.Wait()
	return int(max(requests.Load(), 1))
}

// tailLatency starts requests on a schedule, whether or not earlier ones have ended.
func (c *contender) tailLatency(d time.Duration) time.Duration {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	defer client.CloseIdleConnections()
	latencies, begin := make([]time.Duration, int(d.Seconds()*fixedRate)), time.Now()
	var requests sync.WaitGroup
	for i := range latencies {
		time.Sleep(time.Until(begin.Add(time.Duration(i) * time.Second / fixedRate)))
		started := time.Now()
		requests.Go(func() {
			assert.NoError(c.t, fetch(client, c.url("http", "/small")))
			latencies[i] = time.Since(started)
		})
	}
	requests.Wait()
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100]
}
