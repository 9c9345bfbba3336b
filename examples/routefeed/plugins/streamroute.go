package plugins

import (
	"errors"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/streamroute"
)

func registerStreamRoutes(r *routefeed.Registry) error {
	register := func(name, summary string, adapter func() source.Adapter) error {
		return routefeed.RegisterAdapter(r, name, summary, func(*routefeed.Env, struct{}) (source.Adapter, error) { return adapter(), nil })
	}
	return errors.Join(
		register("tlsroute", "Turns TLSRoutes into stream routes.", streamroute.TLS),
		register("tcproute", "Turns TCPRoutes into stream routes.", streamroute.TCP),
		register("udproute", "Turns UDPRoutes into stream routes.", streamroute.UDP))
}
