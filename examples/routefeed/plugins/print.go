package plugins

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/jsonlines"
	"github.com/routefeed/routefeed/resolve/addresses"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// printable is a fixed list, since other plugins' items may hold secrets.
var printable = []source.ItemType{source.RouteItem, source.EntryItem, source.BackendItem, sink.ReportItem, addresses.ItemType,
	source.StreamItem, source.StreamEntryItem, source.UDPBackendItem}

type printConfig struct {
	Items []source.ItemType `json:"items" doc:"what to print, of route, entry, backend, report, addresses, stream, stream-entry and udp-backend; by default route"`
}

func registerPrint(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "print", "Prints each change to standard output, as a line of JSON.", buildPrint)
}

func buildPrint(env *routefeed.Env, c printConfig) (sink.Sink, error) {
	var errs *multierror.Error
	for i, item := range c.Items {
		if !slices.Contains(printable, item) {
			errs = multierror.Append(errs, fmt.Errorf("items[%d]: %q is not one of %v", i, item, printable))
		}
	}
	return jsonlines.Sink{Out: env.Stdout, Items: c.Items}, errs.ErrorOrNil()
}
