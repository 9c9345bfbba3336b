package command_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/testing/frozen"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/transcript"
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
type background struct{ stdout, stderr output }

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

// An output is what a command has written so far.
type output struct{ transcript.Text }

// await waits until the text matches a regular expression.
func (s *output) await(t testing.TB, pattern string) {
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

var assertFrozen, jsonValues = frozen.Assert, frozen.Values
