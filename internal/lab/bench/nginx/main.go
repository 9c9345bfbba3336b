// Nginx measures what the ingress-nginx dialect costs each request: patterns, and an
// address list with a rate limit, against a plain host in the same proxy. The client
// and the backend are other processes, so the processor time is the proxy's own.
//
//	go run ./bench/nginx [-requests N] [-rounds N]
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/builtin"
	"github.com/routefeed/routefeed/sink/proxy/externallogin"
	"github.com/routefeed/routefeed/source/manifest"
)

var (
	requests = flag.Int("requests", 4000, "how many to send in each round")
	rounds   = flag.Int("rounds", 9, "how often to measure each host")
	role     = flag.String("role", "", "backend or client, for the program's own use")
)

const paths = 100

// A host has 100 paths of one form, which are asked for in turn.
type host struct{ name, title, class, annotations, path string }

var hosts = []host{
	{"plain", "100 prefixes", "nginx", "", "/app%d"},
	{"patterns", "100 patterns", "nginx", "use-regex: 'true'", "/app%d(/|$)(.*)"},
	{"open", "100 patterns that start with a class", "nginx", "use-regex: 'true'", "/[a-z]+%d/.*"},
	{"guarded", "100 prefixes, an address list and a rate", "nginx", "limit-rps: '1000000', allowlist-source-range: '10.0.0.0/8,127.0.0.0/8'", "/app%d"},
	{"bare", "100 prefixes, without the dialect", "other", "", "/app%d"},
}

func main() {
	log.SetFlags(0)
	switch flag.Parse(); *role {
	case "backend":
		listener := measure.Must(net.FileListener(os.NewFile(3, "listener")))
		server := http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })}
		go func() { measure.Check(server.Serve(listener)) }()
		_, _ = io.Copy(io.Discard, os.Stdin) // until the parent has gone
	case "client":
		measure.Check(load(flag.Arg(0), flag.Arg(1)))
	default:
		compare()
	}
}

func compare() {
	listener := measure.Must(net.Listen("tcp", "127.0.0.1:0")).(*net.TCPListener)
	backend := exec.Command(os.Args[0], "-role", "backend")
	backend.ExtraFiles = []*os.File{measure.Must(listener.File())}
	defer measure.Must(backend.StdinPipe()).Close()
	measure.Check(backend.Start())

	front := proxy.NewSink(memory.New(), "127.0.0.1:0", proxy.WithHandlers(builtin.Handlers(externallogin.Client{})...))
	files := manifest.New(manifest.WithReader("hosts", strings.NewReader(objects(listener.Addr().(*net.TCPAddr).Port))))
	feed := measure.Must(routefeed.New(routefeed.From(files), routefeed.Resolve(nginx.New(nginx.WithClasses("nginx"))), routefeed.To(front), routefeed.WithLogger(slog.New(slog.DiscardHandler))))
	measure.Check(feed.Start(context.Background()))

	var runs []func() time.Duration
	for _, h := range hosts {
		runs = append(runs, func() time.Duration {
			client := exec.Command(os.Args[0], "-role", "client", "-requests", fmt.Sprint(*requests), front.Addr().String(), h.name)
			client.Stderr = os.Stderr
			return measure.CPUTime(func() { measure.Check(client.Run()) }) / time.Duration(*requests)
		})
	}
	fmt.Println(measure.Machine())
	table, costs := measure.NewTable("The proxy's processor time for each request", "Host", "Time", "Against the first"), measure.InTurns(*rounds, runs...)
	for i, h := range hosts {
		table.Row(h.title, costs[i], measure.Ratio(costs[i], costs[0]))
	}
	table.Print()
}

func objects(port int) string {
	text := fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: app, labels: {kubernetes.io/service-name: app}},
 addressType: IPv4, ports: [{port: %d}], endpoints: [{addresses: [127.0.0.1]}]}`, port)
	for _, h := range hosts {
		var rules []string
		for i := range paths {
			rules = append(rules, fmt.Sprintf("{path: %q, pathType: ImplementationSpecific, backend: {service: {name: app, port: {number: 80}}}}", fmt.Sprintf(h.path, i)))
		}
		annotations := "kubernetes.io/ingress.class: " + h.class
		if h.annotations != "" {
			annotations += strings.ReplaceAll(", "+h.annotations, ", ", ", nginx.ingress.kubernetes.io/")
		}
		text += fmt.Sprintf("\n---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}}, spec: {rules: [{host: %[1]s, http: {paths: [%[3]s]}}]}}",
			h.name, annotations, strings.Join(rules, ", "))
	}
	return text
}

// load sends the requests over a few connections, and fails on any answer but the backend's.
func load(address, host string) error {
	const connections = 8
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	var group errgroup.Group
	group.SetLimit(connections)
	for i := range *requests {
		group.Go(func() error {
			r := measure.Must(http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s/app%d/orders/42", address, i%paths), nil))
			r.Host = host
			res, err := client.Do(r)
			if err != nil {
				return err
			}
			defer res.Body.Close()
			if body, _ := io.ReadAll(res.Body); string(body) != "ok" {
				return fmt.Errorf("%s answers %s", host, res.Status)
			}
			return nil
		})
	}
	return group.Wait()
}
