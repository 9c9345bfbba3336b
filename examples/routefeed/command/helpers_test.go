package command_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/testcluster"
)

// asCommand, in the environment, makes the test binary the command, for tests that kill it.
const asCommand = "ROUTEFEED_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		command.Main(plugins.Registry())
	}
	testcluster.Main(m)
}

// shopManifests is the folder of the example shop.
const shopManifests = "../../manifests"

// An outcome is what one run of the command left behind.
type outcome struct {
	code           int
	stdout, stderr string
}

// invoke runs the command with the built-in plugins and an empty standard input.
func invoke(t testing.TB, args ...string) outcome { return invokeWith(t, "", args...) }

func invokeWith(t testing.TB, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := command.Run(t.Context(), plugins.Registry(), args, command.Streams{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr})
	return outcome{code, stdout.String(), stderr.String()}
}

// A background is a run of the command that lasts until the test ends.
type background struct{ stdout, stderr transcript }

// invokeInBackground checks at the end of the test that the command stops with 0.
func invokeInBackground(t testing.TB, args ...string) *background {
	b, code := &background{}, make(chan int)
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		code <- command.Run(ctx, plugins.Registry(), args, command.Streams{In: strings.NewReader(""), Out: &b.stdout, Err: &b.stderr})
	}()
	t.Cleanup(func() {
		stop()
		assert.Zero(t, <-code, b.stderr.String())
	})
	return b
}

// A transcript is output that a test can read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// await waits until the text matches a regular expression.
func (s *transcript) await(t testing.TB, pattern string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Regexp(c, pattern, s.String()) }, time.Minute, 10*time.Millisecond)
}

// tempFile writes a file in a folder of its own, and returns its path.
func tempFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

var freeze = flag.Bool("freeze", false, "write the samples in testdata/frozen that do not exist yet")

// assertFrozen checks JSON, or lines of it, against testdata/frozen/name. The
// output may have gained keys or reworded its prose, and must otherwise be equal.
func assertFrozen(t testing.TB, name, output string) {
	t.Helper()
	path := filepath.Join("testdata", "frozen", name)
	if _, err := os.Stat(path); err != nil && *freeze {
		require.NoError(t, os.WriteFile(path, []byte(output), 0o600))
	}
	sample, err := os.ReadFile(path)
	require.NoError(t, err)
	want := jsonValues(t, string(sample))
	assert.Equal(t, want, frozenPart(jsonValues(t, output), want))
}

func jsonValues(t testing.TB, text string) (values []any) {
	t.Helper()
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var value any
		require.NoError(t, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

func frozenPart(value, sample any) any {
	switch value := value.(type) {
	case map[string]any:
		old, _ := sample.(map[string]any)
		for key := range value {
			switch _, known := old[key]; {
			case !known:
				delete(value, key)
			case key == "message" || key == "summary" || key == "doc":
				value[key] = old[key]
			default:
				value[key] = frozenPart(value[key], old[key])
			}
		}
	case []any:
		old, _ := sample.([]any)
		for i := range min(len(value), len(old)) {
			value[i] = frozenPart(value[i], old[i])
		}
	}
	return value
}
