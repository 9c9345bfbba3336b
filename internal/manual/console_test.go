package manual

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

const (
	prompt    = "$ "
	exitError = 2
)

var (
	// A step is a command, whose lines but the last end with a backslash, and its output.
	step = regexp.MustCompile(`(?m)^\$ (?:.*\\\n)*.*\n`)
	// A word is a run of plain and quoted parts.
	word   = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	quoted = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

func TestConsoleBlocks(t *testing.T) {
	// No page gets to see the cluster or the CI of whoever runs this.
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("GITHUB_WORKSPACE", "")
	ran := 0
	for _, p := range pages(t) {
		var consoles []block
		for _, b := range p.blocks {
			if b.language == "console" {
				consoles = append(consoles, b)
			} else if strings.HasPrefix(b.text, prompt) {
				t.Errorf("%s:%d: a block with a prompt must be a console block", p.name, b.start)
			}
		}
		if ran += len(consoles); len(consoles) > 0 {
			t.Run(p.name, func(t *testing.T) { replay(t, p, consoles) })
		}
	}
	assert.NotZero(t, ran)
}

// replay runs the blocks of a page in one shell.
func replay(t *testing.T, p page, consoles []block) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(top, "examples"))))
	t.Chdir(dir)
	sh := &shell{t: t}
	var text []string
	done := 0
	for _, b := range consoles {
		require.True(t, strings.HasPrefix(b.text, prompt), "line %d: the block does not start with a command", b.start)
		text = append(text, p.lines[done:b.start]...)
		commands, outputs := step.FindAllString(b.text, -1), step.Split(b.text, -1)[1:]
		for i, line := range commands {
			shown, got := outputs[i], sh.run(line)
			if sh.code == exitError && !slices.Contains(commands[i:min(i+2, len(commands))], prompt+"echo $?\n") {
				t.Errorf("line %d: %sfails, and the page does not show its exit code:\n%s", b.start, line, got)
			} else if !abridges(shown, got) {
				assert.NotContains(t, "\n"+shown, "\n...\n", "line %d: %sprints:\n%s", b.start, line, got)
				shown = got
			}
			for l := range strings.Lines(line + shown) {
				text = append(text, b.indent+l)
			}
		}
		done = b.end
	}
	if !t.Failed() {
		assertCurrent(t, p.name, strings.Join(append(text, p.lines[done:]...), ""))
	}
}

// abridges reports whether shown is the output, with a line "..." for any lines left out.
func abridges(shown, output string) bool {
	pattern := "^"
	for line := range strings.Lines(shown) {
		if line == "...\n" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(line)
		}
	}
	return regexp.MustCompile(pattern + "$").MatchString(output)
}

// A shell knows the few commands that the pages use.
type shell struct {
	t    *testing.T
	code int
}

// run returns the standard output, and after an error also the message.
func (sh *shell) run(line string) string {
	var args []string
	var file string
	words := word.FindAllString(strings.ReplaceAll(line[len(prompt):], "\\\n", " "), -1)
	if comment := slices.Index(words, "#"); comment >= 0 {
		words = words[:comment]
	}
	if n := len(words) - 2; n > 0 && words[n] == ">" {
		words, file = words[:n], words[n+1]
	}
	if slices.Equal(words, []string{"echo", "$?"}) {
		defer func() { sh.code = 0 }()
		return fmt.Sprintln(sh.code)
	}
	for _, w := range words {
		require.False(sh.t, strings.ContainsAny(quoted.ReplaceAllString(w, ""), "|&;<>()$*`"), "a real shell reads %s otherwise, in %s", w, line)
		args = append(args, quoted.ReplaceAllString(w, "$1$2"))
	}
	var stdout, stderr string
	switch sh.code = 0; {
	case len(args) > 0 && args[0] == "routefeed":
		stdout, stderr, sh.code = invoke(sh.t, args[1:]...)
	case len(args) == 2 && args[0] == "cd":
		sh.t.Chdir(args[1])
	case len(args) == 2 && args[0] == "cat":
		text, err := os.ReadFile(args[1])
		require.NoError(sh.t, err)
		stdout = string(text)
	default:
		require.Fail(sh.t, "this cannot run in a console block; use an sh block", line)
	}
	if file != "" {
		require.True(sh.t, filepath.IsLocal(file), line)
		require.NoError(sh.t, os.WriteFile(file, []byte(stdout), 0o600))
		stdout = ""
	}
	if sh.code == exitError {
		return stdout + stderr
	}
	return stdout
}

func invoke(t *testing.T, args ...string) (stdout, stderr string, exit int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var out, errs strings.Builder
	exit = command.Run(ctx, plugins.Registry(), args, command.Streams{In: strings.NewReader(""), Out: &out, Err: &errs})
	require.NoError(t, ctx.Err(), "routefeed %v does not end", args)
	return out.String(), errs.String(), exit
}

func TestAbridges(t *testing.T) {
	const output = "a\nb.\nc\n"
	for shown, want := range map[string]bool{
		output: true, "a\n...\n": true, "...\nb.\n...\n": true,
		"": false, "a\n": false, "a\n..\nc\n": false, "c\n...\na\n": false, "...\nb.\n": false,
	} {
		assert.Equal(t, want, abridges(shown, output), shown)
	}
}
