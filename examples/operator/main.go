// Operator is a controller-runtime program with a feed in its manager. Every
// replica answers where a URL goes, and the leader alone writes the status of the
// routes of the controller example.com/edge:
//
//	go run ./examples/operator
//	curl 'localhost:8080/where?url=http://shop.example.com/cart'
package main

import (
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	managerlog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source/kube/managed"
)

func main() {
	options := manager.Options{LeaderElection: true, LeaderElectionID: "routefeed-operator", LeaderElectionReleaseOnCancel: true}
	flag.StringVar(&options.LeaderElectionNamespace, "namespace", "default", "where the Lease is")
	flag.StringVar(&options.HealthProbeBindAddress, "probes", "localhost:8081", "the address of /readyz")
	listen := flag.String("listen", "localhost:8080", "the address of /metrics and /where")
	flag.Parse()
	options.Metrics = server.Options{BindAddress: *listen}
	managerlog.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(options); err != nil {
		log.Fatal(err)
	}
}

func run(options manager.Options) error {
	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := manager.New(cluster, options)
	if err != nil {
		return err
	}
	table := memory.New()
	writer, err := status.New(cluster, "example.com/edge")
	if err != nil {
		return err
	}
	feed, err := routefeed.New(routefeed.From(managed.Source(mgr)), routefeed.To(table), routefeed.To(writer))
	if err != nil {
		return err
	}
	if err := managed.Add(mgr, "routes", feed); err != nil {
		return err
	}
	if err := mgr.AddMetricsServerExtraHandler("/where", where(table)); err != nil {
		return err
	}
	return mgr.Start(signals.SetupSignalHandler())
}

func where(table *memory.Table) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		u, err := url.Parse(r.FormValue("url"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		targets, err := table.Get(u.Host, u.EscapedPath())
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, targets)
	}
}
