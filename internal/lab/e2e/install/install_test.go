package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ours   = "github.com/routefeed/routefeed"
	origin = "https://" + ours
)

const manifests = `
{apiVersion: v1, kind: Service, metadata: {name: basket}, spec: {ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop},
 spec: {rules: [{host: shop.test, http: {paths: [{path: /cart, pathType: Prefix, backend: {service: {name: basket, port: {number: 80}}}}]}}]}}
`

// A shell runs programs in a folder, with more environment variables.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	cmd.Env = append(cmd.Environ(), s.env...)
	out, err := cmd.Output()
	require.NoError(s.t, err, "%s %q: %s", program, args, &stderr)
	return strings.TrimSpace(string(out))
}

func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the module anew")
	}
	here := shell{t: t, dir: "."}
	repository, version := snapshot(t, here.run("git", "rev-parse", "--show-toplevel"))
	folder := t.TempDir()
	require.NoError(t, publish(repository, folder, version))

	// The build cache knows a dependency by its folder, so this uses the user's
	// module cache. Checksums of dependencies are the business of go.sum here.
	cache, proxy := here.run("go", "env", "GOMODCACHE"), strings.TrimSuffix(here.run("go", "env", "GOPROXY"), ",direct")
	common := []string{"GOFLAGS=" + here.run("go", "env", "GOFLAGS") + raceFlag(), "GOSUMDB=off", "GOWORK=off"}
	var sums []string
	for name, env := range map[string][]string{
		"git": {
			"GOPROXY=" + proxy, "GOPRIVATE=" + ours, "GONOPROXY=" + ours,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=" + origin,
		},
		"zip": {"GOPROXY=file://" + folder + "," + proxy, "GONOPROXY=none"},
	} {
		t.Run(name, func(t *testing.T) {
			evict(t, cache, version) // what a killed run may have left
			t.Cleanup(func() { evict(t, cache, version) })
			dir, bin := t.TempDir(), t.TempDir()
			user := shell{t, dir, slices.Concat(common, env, []string{"GOBIN=" + bin})}
			require.NoError(t, os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte(manifests), 0o600))

			// This comes first, so that it has to fetch the module by itself.
			user.run("go", "install", ours+"/examples/routefeed@"+version)
			command := filepath.Join(bin, "routefeed")
			assert.Contains(t, user.run(command, "--version"), version)
			assert.Contains(t, user.run(command, "match", "-f", "shop.yaml", "http://shop.test/cart/42"), "basket")
			evict(t, cache, version)

			require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
			user.run("go", "mod", "init", "example.com/user")
			user.run("go", "get", ours+"@"+version)
			user.run("go", "mod", "tidy")
			assert.Equal(t, "[basket] <nil>", user.run("go", "run", ".", "shop.yaml", "shop.test", "/cart/42"))
			sums = append(sums, user.run("go", "list", "-m", "-f", "{{.Version}} {{.Sum}}", ours))
		})
	}
	for _, sum := range sums {
		assert.Contains(t, sum, version+" h1:")
		assert.Equal(t, sums[0], sum, "both ways give the same module")
	}
}

// raceFlag has the builds share the cache of this test's own.
func raceFlag() string {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return " -race"
	}
	return ""
}

// snapshot commits the working tree to a new repository, and tags it. The
// version is named after the content, so no cache can hold other code under it.
func snapshot(t *testing.T, checkout string) (repository, version string) {
	repository = t.TempDir()
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	git := shell{t, repository, env}
	git.run("git", "init")
	shell{t, checkout, env}.run("git", "--git-dir", filepath.Join(repository, ".git"), "--work-tree", checkout, "add", "--all")
	git.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "Snapshot")
	version = "v0.0.0-tree" + git.run("git", "rev-parse", "--short=12", "HEAD^{tree}")
	git.run("git", "tag", version)
	return repository, version
}

// evict removes one version of our module from a module cache, and the clone
// that it may have come from.
func evict(t *testing.T, cache, version string) {
	glob := func(parts ...string) []string {
		paths, err := filepath.Glob(filepath.Join(parts...))
		require.NoError(t, err)
		return paths
	}
	downloads := filepath.Join(cache, "cache", "download", ours, "@v")
	doomed := append(glob(downloads, version+".*"), glob(cache, ours+"@"+version)...)
	for _, info := range glob(cache, "cache", "vcs", "*.info") {
		if text, _ := os.ReadFile(info); strings.HasSuffix(strings.TrimSpace(string(text)), ":"+origin) {
			doomed = append(doomed, glob(strings.TrimSuffix(info, ".info")+"*")...)
		}
	}
	for _, path := range doomed {
		require.NoError(t, filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				err = os.Chmod(path, 0o700) // the go command makes them read-only
			}
			return err
		}))
		require.NoError(t, os.RemoveAll(path))
	}
	list := filepath.Join(downloads, "list")
	if text, err := os.ReadFile(list); err == nil {
		require.NoError(t, os.WriteFile(list, []byte(strings.ReplaceAll(string(text), version+"\n", "")), 0o644))
	}
}
