package manifest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source"
)

func write(t testing.TB, name, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
}

// watch runs a source without polling, so that only notifications can wake it.
func watch(t *testing.T, patience time.Duration, opts ...Option) *recorder {
	t.Helper()
	t.Parallel()
	s, r := New(append(opts, WithWatch())...), newRecorder()
	s.timing = timing{settle: 100 * time.Millisecond, patience: patience, poll: time.Hour, retry: 100 * time.Millisecond}
	done := make(chan error)
	ctx, cancel := context.WithCancel(context.Background())
	go func() { done <- s.Run(ctx, r.stream()) }()
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, <-done)
	})
	r.await(t, func(c *assert.CollectT) { assert.True(c, r.complete) })
	return r
}

func (r *recorder) await(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		r.mu.Lock()
		defer r.mu.Unlock()
		check(c)
	}, 30*time.Second, 5*time.Millisecond)
}

// next waits for the next Send, and checks that it holds just these changes:
// "name=host" for an Ingress, "-name" for a delete, "!name" for findings,
// and "down" or "up" for the health.
func (r *recorder) next(t *testing.T, want ...string) {
	t.Helper()
	r.await(t, func(c *assert.CollectT) { assert.NotEmpty(c, r.later) })
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, e := range r.later[0] {
		switch name := filepath.Base(e.Ref.Name); {
		case e.Op == source.OpHealth:
			got = append(got, map[bool]string{true: "up", false: "down"}[e.Err == nil])
		case e.Op == source.OpDelete:
			got = append(got, "-"+name)
		case e.Object == nil:
			got = append(got, "!"+name)
		default:
			got = append(got, name+"="+hostOf(e))
		}
	}
	r.later = r.later[1:]
	require.ElementsMatch(t, want, got)
}

func TestWatchFileRewrittenInPlace(t *testing.T) {
	name := filepath.Join(t.TempDir(), "a.yaml")
	write(t, name, ingress("a", "one")+ingress("b", "one"))
	r := watch(t, time.Hour, WithPaths(name))

	before, err := os.Stat(name)
	require.NoError(t, err)
	write(t, name, ingress("a", "one")+ingress("b", "two"))
	r.next(t, "b=two")

	write(t, name, ingress("a", "one")+"spec: [")
	r.next(t, "!a.yaml", "down")
	assert.Contains(t, r.findings(), "a.yaml:17 invalid error")
	write(t, name, ingress("a", "one")+ingress("b", "six"))
	require.NoError(t, os.Chtimes(name, time.Time{}, before.ModTime()))
	r.next(t, "b=six", "-a.yaml", "up")

	// Neither size nor time gives this one away.
	write(t, name, ingress("a", "ten")+ingress("b", "six"))
	require.NoError(t, os.Chtimes(name, time.Time{}, before.ModTime()))
	r.next(t, "a=ten")

	require.NoError(t, os.Remove(name))
	r.next(t, "!a.yaml", "down")
	write(t, name+".tmp", ingress("a", "ten"))
	require.NoError(t, os.Rename(name+".tmp", name))
	r.next(t, "-b", "-a.yaml", "up")
}

func TestWatchWaitsForAnEmptiedFile(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.yaml", ingress("a", "one"))
	r := watch(t, time.Hour, WithPaths(dir))
	write(t, dir+"/a.yaml", "")
	write(t, dir+"/b.yaml", ingress("b", "one"))
	r.next(t, "b=one")
	write(t, dir+"/a.yaml", ingress("a", "two"))
	r.next(t, "a=two")
}

func TestWatchFoldersComeAndGo(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for files to settle, many times")
	}
	dir := t.TempDir()
	write(t, dir+"/a.yaml", ingress("a", "one"))
	r := watch(t, time.Hour, WithPaths(dir))
	for range 2 {
		write(t, dir+"/x/y/z.yaml", ingress("a", "two")+ingress("z", "one"))
		r.next(t, "a=two", "z=one")
		write(t, dir+"/x/y/z.yaml", ingress("a", "two"))
		r.next(t, "-z")
		require.NoError(t, os.RemoveAll(dir+"/x"))
		r.next(t, "a=one")
		assert.Empty(t, r.findings())
	}
}

func TestWatchConfigMapVolume(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for files to settle, many times")
	}
	for _, paths := range [][]string{{""}, {"a.yaml", "b.yaml"}, {"..data"}, {"..data/a.yaml", "..data/b.yaml"}} {
		t.Run(fmt.Sprint(paths), func(t *testing.T) {
			dir := t.TempDir()
			publish := func(version string) {
				write(t, dir+"/.."+version+"/a.yaml", ingress("a", version)+ingress("still", "same"))
				write(t, dir+"/.."+version+"/b.yaml", ingress("b", version))
				require.NoError(t, os.Symlink(".."+version, dir+"/..data_tmp"))
				require.NoError(t, os.Rename(dir+"/..data_tmp", dir+"/..data"))
			}
			publish("one")
			require.NoError(t, os.Symlink("..data/a.yaml", dir+"/a.yaml"))
			require.NoError(t, os.Symlink("..data/b.yaml", dir+"/b.yaml"))
			var opts []Option
			for _, path := range paths {
				opts = append(opts, WithPaths(filepath.Join(dir, path)))
			}
			r := watch(t, time.Hour, opts...)
			publish("two")
			require.NoError(t, os.RemoveAll(dir+"/..one"))
			r.next(t, "a=two", "b=two")
			publish("six")
			r.next(t, "a=six", "b=six")
		})
	}
}

func TestWatchEqualsAFreshLoad(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	dir := t.TempDir()
	opts := []Option{WithPaths(dir), WithPartial(), WithNamespaces("default")}
	r := watch(t, 200*time.Millisecond, opts...)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		for range 1 + random.IntN(3) {
			name := fmt.Sprintf("%s/%d/%d.yaml", dir, random.IntN(2), random.IntN(2))
			var text strings.Builder
			text.WriteString("--- []\n") // a file without a document would keep its objects
			for range random.IntN(4) {
				object := fmt.Sprint("n", random.IntN(3))
				text.WriteString([]string{
					ingress(object, "one"), ingress(object, "two"), ingress(object, "[bad]"), ingress(object+"\n  namespace: away", "one"),
					"--- {apiVersion: v1, kind: Service, metadata: {name: web}}\n", "--- {apiVersion: v1, kind: Other}\n",
				}[random.IntN(6)])
			}
			if write(t, name, text.String()); random.IntN(6) == 0 {
				require.NoError(t, os.RemoveAll(filepath.Dir(name)))
			}
		}
		fresh := run(t, opts...)
		r.await(t, func(c *assert.CollectT) {
			puts := maps.Clone(r.puts)
			for name, e := range puts {
				e.Refusable = false
				puts[name] = e
			}
			assert.Equal(c, fresh.puts, puts)
			assert.Equal(c, fresh.assumed["Service"], r.assumed["Service"])
		})
	}
}
