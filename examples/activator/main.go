// Activator serves Nuclio-style functions, and wakes those that are scaled to zero.
//
// The labels of an Ingress name a function and perhaps its canary. The function
// "hello" is the Deployment nuclio-hello, behind port 8080 of the Service of the
// same name. In a Pod, the program needs the rights in role.yaml.
//
//	kubectl apply -f examples/activator/functions.yaml
//	go run ./examples/activator -listen localhost:8080
//	curl -H 'Host: hello.example.com' localhost:8080
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/labels"
	"github.com/routefeed/routefeed/sink/activator"
	"github.com/routefeed/routefeed/sink/activator/scale"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/kube/kubeconfig"
)

const port = 8080

var (
	template = activator.Template{Service: "nuclio-{name}", Port: port, Workload: "nuclio-{name}"}
	picks    = map[string]activator.Pick{"weight": activator.ByWeight, "primary": activator.Primary, "canary": activator.Canary}
)

type settings struct{ listen, kubeconfig, namespace, pick, ownService string }

func main() {
	var s settings
	flag.StringVar(&s.listen, "listen", ":8080", "the `address` to serve on")
	flag.StringVar(&s.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default as for kubectl)")
	flag.StringVar(&s.namespace, "namespace", "default", "the `namespace` of the functions")
	flag.StringVar(&s.pick, "pick", "weight", "which of a canary pair gets a request: weight, primary or canary")
	flag.StringVar(&s.ownService, "own-service", "", "the `name` of a Service whose port 8080 leads to all replicas of this program")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the draining
	if err := run(ctx, s, func(a net.Addr) { log.Println("listening on", a) }); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, s settings, listening func(net.Addr), opts ...proxy.Option) error {
	pick, ok := picks[s.pick]
	if !ok {
		return fmt.Errorf("-pick: %q is unknown; use weight, primary or canary", s.pick)
	}
	config, err := kubeconfig.Load(s.kubeconfig, "")
	if err != nil {
		return err
	}
	scaler, err := scale.New(config)
	if err != nil {
		return err
	}
	table := memory.New()
	holder := activator.New(table, scaler,
		activator.WithMapper(template.Map),
		activator.WithPick(pick),
		activator.WithProbePaths("/__internal/health"),
		activator.WithOwnService(s.namespace, s.ownService, port),
	)
	server := proxy.NewSink(table, s.listen, append(opts, proxy.WithLocator(holder))...)
	feed, err := routefeed.New(
		routefeed.From(kube.New(config, kube.WithNamespaces(s.namespace), kube.WithReferenceNamespaces(s.namespace), kube.WithSelector("nuclio.io/class"))),
		// Functions speak plain HTTP, so the policies of backends take no rights.
		routefeed.Without("httproute", "grpcroute", "attach", "grant", "class", "backendtls", "upstream-policy"),
		routefeed.Resolve(labels.Nuclio()),
		// Requests come through the ingress controller, which has checked their logins.
		routefeed.To(server, routefeed.BehindController()),
	)
	if err != nil {
		return err
	}
	if err := feed.Start(ctx); err != nil {
		return err
	}
	listening(server.Addr())
	return feed.Wait()
}
