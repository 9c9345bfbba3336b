package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/profiles"
)

// PprofConfig is the config of the sink "pprof".
type PprofConfig struct {
	Listen string `json:"listen" doc:"serve /debug/pprof/ on this address, such as localhost:6060"`
}

func registerPprof(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "pprof", "Serves Go's profiles of the process.", func(_ *routefeed.Env, c PprofConfig) (sink.Sink, error) {
		return profiles.New(c.Listen), checkListen(c.Listen)
	})
}
