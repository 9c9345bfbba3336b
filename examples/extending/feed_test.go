package extending

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

func newFeed(db *database, files *manifest.Source, table *memory.Table, file string) (*routefeed.Feed, error) {
	return routefeed.New(
		routefeed.From(files),
		routefeed.From(&poller{list: db.list, every: time.Minute}, routefeed.Named("database")),
		routefeed.Adapt(appAdapter),
		routefeed.Resolve(newTeamResolver()),
		routefeed.To(table),
		routefeed.To(&hostList{file: file}),
	)
}

func TestFeed(t *testing.T) {
	files := manifest.New(manifest.WithPartial(), manifest.WithReader("app.yaml", strings.NewReader(`
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: sales}}}
---
{apiVersion: example.com/v1, kind: App, metadata: {name: cart}, spec: {domain: cart.example.com}}`)))
	table, file := memory.New(), filepath.Join(t.TempDir(), "hosts")
	feed, err := newFeed(newDatabase(), files, table, file)
	require.NoError(t, err)
	require.NoError(t, feed.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, feed.Wait()) })

	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "cart.example.com\n", string(text))
	require.Equal(t, 1, table.Len())
	for route := range table.Routes() {
		team, _ := teamOf.Get(route.Attachments)
		assert.Equal(t, "sales", team)
	}
}

type hostListConfig struct {
	File string `json:"file" doc:"where to write the hosts (required)"`
}

func register(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "hostlist", "Keeps a file with every routed host.",
		func(env *routefeed.Env, c hostListConfig) (sink.Sink, error) {
			if c.File == "" {
				return nil, errors.New("file: name one") // reported at the key's line
			}
			return &hostList{file: env.Path(c.File)}, nil
		})
}

func TestRegister(t *testing.T) {
	var r routefeed.Registry
	require.NoError(t, register(&r))
	assert.Equal(t, []routefeed.ConfigKey{{Name: "file", Type: "string", Doc: "where to write the hosts (required)"}}, r.Plugins()[0].Keys)
}
