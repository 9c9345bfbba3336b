// Package commandtest runs the routefeed command as a process of a test. The
// test's own binary serves as the command, which spares building it.
package commandtest

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
)

const asCommand = "ROUTEFEED_TEST_AS_COMMAND"

// Become runs the command and exits, if [Start] has started this process. Call
// it first in TestMain.
func Become() {
	if os.Getenv(asCommand) != "" {
		command.Main(plugins.Registry())
	}
}

// OnPath returns an environment in which a shell finds the command by its name.
func OnPath(t *testing.T, env []string) []string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(dir, "routefeed")))
	return append(env, "PATH="+dir+":"+os.Getenv("PATH"), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
}

// A Process is a run of the command.
type Process struct {
	t      *testing.T
	cmd    *exec.Cmd
	output string // the file
}

// Start runs the command until the test ends, when SIGTERM must end it well.
func Start(t *testing.T, args ...string) *Process {
	t.Helper()
	p := &Process{t, exec.Command(os.Args[0], args...), filepath.Join(t.TempDir(), "output")}
	output, err := os.Create(p.output)
	require.NoError(t, err)
	defer output.Close()
	p.cmd.Stdout, p.cmd.Stderr = output, output
	p.cmd.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		if p.cmd.ProcessState == nil {
			p.Stop()
		}
		if t.Failed() {
			t.Logf("the output of routefeed %q:\n%s", args, p.Output())
		}
	})
	return p
}

// Run starts "routefeed run" on the text of a config, with an admin address.
func Run(t *testing.T, config string) *Process {
	t.Helper()
	return Start(t, "run", "--config", WriteFile(t, "config.yaml", config), "--admin", "127.0.0.1:0")
}

// WriteFile writes a file in a folder of its own, and returns its path.
func WriteFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) { assert.NoError(p.t, p.cmd.Process.Signal(signal)) }

// Wait returns the exit code. A process that does not end is killed.
func (p *Process) Wait() int {
	defer time.AfterFunc(feedtest.Patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // the state tells
	return p.cmd.ProcessState.ExitCode()
}

// Stop ends the process with SIGTERM, and checks that it ends well.
func (p *Process) Stop() {
	p.Signal(syscall.SIGCONT)
	p.Signal(syscall.SIGTERM)
	assert.Zero(p.t, p.Wait())
}

// Output returns what the process has written to both streams.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.output) // Start has made it
	return string(text)
}

// Await waits until the output matches a pattern, and returns the last group.
func (p *Process) Await(pattern string) string {
	p.t.Helper()
	var match []string
	require.Eventually(p.t, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.Output())
		return match != nil
	}, feedtest.Patience, 10*time.Millisecond, "no output matches %s", pattern)
	return match[len(match)-1]
}

// AwaitPage waits until a page of the admin address, after its status line,
// matches every pattern.
func (p *Process) AwaitPage(path string, patterns ...string) {
	p.t.Helper()
	url := "http://" + p.Await(`admin\W+(127\.0\.0\.1:\d+)\D`) + path
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		page, err := Get(url)
		require.NoError(c, err)
		for _, pattern := range patterns {
			assert.Regexp(c, pattern, page)
		}
	}, feedtest.Patience, 20*time.Millisecond)
}

// Get returns a page's status, as in "200 OK", and from the next line its body.
func Get(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	return response.Status + "\n" + string(body), errors.Join(err, response.Body.Close())
}
