package sinktest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/jsonlines"
	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/sink/groups"
	"github.com/routefeed/routefeed/sink/hostcache"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/sinktest"
)

func TestTable(t *testing.T) {
	sinktest.Run(t, func(*testing.T) sinktest.Subject {
		table := memory.New()
		return sinktest.Subject{Sink: table, State: func() ([]string, error) { return feedtest.Dump(table), nil }}
	})
}

// A store holds a line for each key, and can be down.
type store struct {
	lines map[string]string
	down  atomic.Bool
}

func newStore() *store { return &store{lines: map[string]string{}} }

func (s *store) state() ([]string, error) { return slices.Collect(maps.Values(s.lines)), nil }

func (s *store) change(f func()) error {
	if s.down.Load() {
		return errors.New("the store is down")
	}
	f()
	return nil
}

func (s *store) Set(host, path string, targets []string) error {
	return s.change(func() { s.lines[host+path] = fmt.Sprint(host, path, targets) })
}

func (s *store) Delete(host, path string, _ []string) error {
	return s.change(func() { delete(s.lines, host+path) })
}

func TestHostCache(t *testing.T) {
	sinktest.Run(t, func(*testing.T) sinktest.Subject {
		s := newStore()
		return sinktest.Subject{Sink: hostcache.New(s), State: s.state, SetDown: s.down.Store}
	})
}

func TestGroups(t *testing.T) {
	sinktest.Run(t, func(*testing.T) sinktest.Subject {
		s := newStore()
		write := func(_ context.Context, b *groups.Batch) error {
			return s.change(func() {
				if b.Complete {
					clear(s.lines)
				}
				for _, g := range b.Groups {
					delete(s.lines, g.Name)
					for _, route := range g.Routes {
						s.lines[g.Name] += fmt.Sprint(g.Name, route, route.TargetNames())
					}
				}
			})
		}
		return sinktest.Subject{Sink: groups.New(write), State: s.state, SetDown: s.down.Store, Options: []routefeed.Option{routefeed.Resolve(group.New())}}
	})
}

func TestPrint(t *testing.T) {
	sinktest.Run(t, func(*testing.T) sinktest.Subject {
		var out bytes.Buffer
		state, batch := map[string]string{}, map[string]string{}
		// The state is what a reader of the lines makes of them, after each batch.
		read := func() error {
			clear(batch)
			for lines := json.NewDecoder(&out); lines.More(); {
				var line struct {
					Event, ID string
					Item      json.RawMessage
				}
				if err := lines.Decode(&line); err != nil {
					return err
				}
				switch line.Event {
				case jsonlines.Synced:
					state = maps.Clone(batch)
				case jsonlines.Deleted:
					delete(state, line.ID)
				default:
					state[line.ID], batch[line.ID] = string(line.Item), string(line.Item)
				}
			}
			return nil
		}
		return sinktest.Subject{
			Sink: sink.Func(func(ctx context.Context, b *sink.Batch) error {
				return errors.Join(jsonlines.Sink{Out: &out}.Apply(ctx, b), read())
			}),
			State: func() ([]string, error) { return slices.Collect(maps.Values(state)), nil },
		}
	})
}

func TestAPISIX(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		server := apisixtest.Start(t)
		restart := func() (sink.Sink, error) {
			return apisix.New(server.URL, func() (string, error) { return apisixtest.Key, nil })
		}
		s, err := restart()
		require.NoError(t, err)
		return sinktest.Subject{
			Sink: s, Restart: restart,
			State: func() (lines []string, _ error) {
				for _, id := range server.IDs() {
					lines = append(lines, id+" "+server.Get(id))
				}
				return lines, nil
			},
			SetDown: func(down bool) {
				if server.SetHook(nil); down {
					server.SetHook(func(string, string, []byte) (int, string) { return http.StatusServiceUnavailable, "down" })
				}
			},
		}
	})
}
