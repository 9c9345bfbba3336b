package manual

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/transcript"
)

// patience allows for a "go run" that has to compile.
const patience = 5 * time.Minute

var (
	comment = regexp.MustCompile(`\s+# (?:prints (.*)|.*)$`)
	builds  = regexp.MustCompile(`^(\w+=\S+ )*(go|make) `)
	judges  = regexp.MustCompile(`routefeed (check|convert|diff) `)
	serves  = regexp.MustCompile(`routefeed (proxy|run|ui)\b|--watch`)
	ends    = regexp.MustCompile(`--dry-run|--print-rbac`)
	isUp    = regexp.MustCompile(`serving (routes|the classes)|SYNCED|ADDED|http://127\.0\.0\.1:\d+/`)
)

// A shell runs the blocks of one page.
type shell struct {
	env []string
	// Commands run in dir, but for those that build, which run in module.
	dir, module string
}

func (sh *shell) runBlock(t *testing.T, commands []string) {
	var jobs []*job
	var moves string
	for _, line := range commands {
		var want string
		if m := comment.FindStringSubmatch(line); m != nil {
			line, want = strings.TrimSuffix(line, m[0]), m[1]
		}
		line, isJob := strings.CutSuffix(strings.ReplaceAll(line, "=... ", "="+password+" "), " &")
		switch {
		case strings.HasPrefix(line, "cd "):
			moves += line + "\n"
		case isJob:
			jobs = append(jobs, sh.start(t, moves, line))
		case serves.MatchString(line) && !ends.MatchString(line):
			server := sh.start(t, moves, line)
			retry(t, append(jobs, server), func() error {
				if out := server.output.String(); !isUp.MatchString(out) || !strings.Contains(out, want) {
					return fmt.Errorf("%s\nis not up, or does not print %q:\n%s", line, want, out)
				}
				return nil
			})
			server.stop(t)
		default:
			retry(t, jobs, func() error { return sh.start(t, moves, line).check(want) })
		}
		if strings.HasPrefix(line, "helm install") { // a page shows it beside other ways to install
			require.NoError(t, sh.start(t, "", "helm uninstall routefeed --namespace routefeed").check(""))
		}
	}
	for _, j := range jobs {
		j.stop(t)
	}
}

// retry tries until it passes, for as long as the jobs may bring that about.
func retry(t *testing.T, jobs []*job, try func() error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		hopeless, logs := len(jobs) == 0 || time.Now().After(deadline), ""
		for _, j := range jobs {
			hopeless, logs = hopeless || j.hasEnded(), logs+"\n"+j.String()
		}
		if hopeless {
			t.Fatal(err, logs)
		}
	}
}

// A job is a command that has been started.
type job struct {
	line   string
	cmd    *exec.Cmd
	output transcript.Text
	ended  chan struct{}
}

func (sh *shell) start(t *testing.T, moves, line string) *job {
	j := &job{line: line, cmd: exec.Command("bash", "-e", "-o", "pipefail", "-c", moves+line), ended: make(chan struct{})}
	if j.cmd.Dir = sh.dir; builds.MatchString(line) {
		j.cmd.Dir = sh.module
	}
	j.cmd.Env, j.cmd.Stdout, j.cmd.Stderr = sh.env, &j.output, &j.output
	j.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, j.cmd.Start())
	go func() {
		_ = j.cmd.Wait() // the state tells
		close(j.ended)
	}()
	t.Cleanup(func() { j.end(syscall.SIGKILL) })
	return j
}

func (j *job) String() string { return "$ " + j.line + "\n" + j.output.String() }

func (j *job) hasEnded() bool {
	select {
	case <-j.ended:
		return true
	default:
		return false
	}
}

// end signals the job with all that it has started, and waits for it.
func (j *job) end(signal syscall.Signal) {
	if !j.hasEnded() {
		_ = syscall.Kill(-j.cmd.Process.Pid, signal) // it may just have ended
		j.wait()
	}
}

func (j *job) wait() int {
	defer time.AfterFunc(patience, func() { _ = syscall.Kill(-j.cmd.Process.Pid, syscall.SIGKILL) }).Stop()
	<-j.ended
	return j.cmd.ProcessState.ExitCode()
}

// check waits for a job that ends by itself.
func (j *job) check(want string) error {
	switch code := j.wait(); {
	case code != 0 && (code != 1 || !judges.MatchString(j.line)):
		return fmt.Errorf("exit code %d after\n%s", code, j)
	case !strings.Contains(j.output.String(), want):
		return fmt.Errorf("no %q after\n%s", want, j)
	}
	return nil
}

// stop presses Ctrl-C, which must end the command well. An example need not catch it.
func (j *job) stop(t *testing.T) {
	require.False(t, j.hasEnded(), "it has ended by itself:\n%s", j)
	if j.end(syscall.SIGINT); !builds.MatchString(j.line) {
		require.Zero(t, j.cmd.ProcessState.ExitCode(), j.String())
	}
}
