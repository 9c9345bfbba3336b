package plugins

import (
	"errors"
	"fmt"
	"net"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/promsd"
)

type prometheusConfig struct {
	Listen        string   `json:"listen" doc:"serve the targets at /targets on this address, such as :9091"`
	File          string   `json:"file" doc:"keep the targets in this file, which must end in .json"`
	WildcardLabel string   `json:"wildcardLabel" doc:"what to put in place of the * of a host; by default such routes have no target"`
	DefaultHost   string   `json:"defaultHost" doc:"the host to probe routes for any host at; by default they have no target"`
	Annotations   []string `json:"annotations" doc:"the annotations of a route's object to hand on as labels; by default none"`
	TakeOver      bool     `json:"takeOver" doc:"drop the targets that the file has from other sources or settings; set it for one start"`
}

func registerPrometheus(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "prometheus", "Gives Prometheus a probe target for each routed URL, over HTTP or as a file.", buildPrometheus)
}

func buildPrometheus(env *routefeed.Env, c prometheusConfig) (sink.Sink, error) {
	options := []promsd.Option{
		promsd.WithFile(env.Path(c.File)), promsd.WithWildcardLabel(c.WildcardLabel), promsd.WithDefaultHost(c.DefaultHost), promsd.WithAnnotations(c.Annotations...),
	}
	if c.TakeOver {
		options = append(options, promsd.WithTakeOver())
	}
	targets, err := promsd.New(options...)
	if c.Listen == "" {
		if c.File == "" {
			err = multierror.Append(err, errors.New("set listen, file or both"))
		}
		return targets, err
	}
	if _, _, badAddress := net.SplitHostPort(c.Listen); badAddress != nil {
		err = multierror.Append(err, fmt.Errorf("listen: %q is not of the form HOST:PORT or :PORT", c.Listen))
	}
	return targets.Served(c.Listen), err
}
