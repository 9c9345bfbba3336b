package valkey

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/sinktest"
	valkeysink "github.com/routefeed/routefeed/sink/valkey"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/sourcetest"
	valkeysource "github.com/routefeed/routefeed/source/valkey"
)

var feeds atomic.Int32

func newFeedName() string { return fmt.Sprint("feed-", feeds.Add(1)) }

func switchOf(relay *testcluster.Relay) func(down bool) {
	return func(down bool) {
		if down {
			relay.Cut()
		} else {
			relay.Restore()
		}
	}
}

func TestSinkKeepsItsContract(t *testing.T) {
	server := valkeyserver.Start(t)
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		relay, url := relayTo(t, server)
		name := newFeedName()
		open := func() *valkeysink.Sink { return newSink(t, url, valkeysink.WithFeed(name)) }
		return sinktest.Subject{
			Sink: open(), Restart: func() (sink.Sink, error) { return open(), nil }, SetDown: switchOf(relay),
			State: func() (lines []string, _ error) {
				stored, err := records(server, "routefeed:{"+name+"}:state")
				for field, record := range stored {
					lines = append(lines, field+" "+record)
				}
				return lines, err
			},
		}
	})
}

func TestSourceKeepsItsContract(t *testing.T) {
	server := valkeyserver.Start(t)
	sourcetest.Run(t, func(t *testing.T) sourcetest.Subject {
		relay, url := relayTo(t, server)
		name := newFeedName()
		p := publish(t, newSink(t, server.URL(), valkeysink.WithFeed(name), valkeysink.WithHeartbeat(time.Second)))
		send := func(events ...source.Event) error {
			p.Send(events...)
			eventually(t, func(c *assert.CollectT) {
				assert.False(c, slices.ContainsFunc(p.feed.Status().Sinks, func(s sink.SinkStatus) bool { return !s.Synced || s.Backlog > 0 }))
			})
			return nil
		}
		require.NoError(t, send())
		s, err := valkeysource.New(url, valkeysource.WithFeed(name))
		require.NoError(t, err)
		return sourcetest.Subject{
			Source: s, SetDown: switchOf(relay),
			Put:    func(ing *networkingv1.Ingress) error { return send(source.Put(kinds.Ingress.Kind, ing)) },
			Delete: func(ing *networkingv1.Ingress) error { return send(remove(ing.Name)) },
		}
	})
}
