// Package manual runs the sh blocks of the README and the docs as a reader would:
// in bash, with the real programs, against a real API server and Valkey. A network
// namespace lets them have the ports that they name, and reach nothing else.
//
//   - A command must exit with 0, or with 1 if it reports differences or faults.
//   - After "# prints TEXT", its output must have that text.
//   - One that ends in & runs until its block ends, and those after it are tried
//     until they pass. Any other that serves is stopped once it is up.
//   - A yaml block that starts with "# NAME.yaml" is that file.
//   - A variable that is set to "..." gets the servers' password.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/lab/netns"
)

// notRun has the starts of the commands that end a block's run, and why.
var notRun = map[string]string{
	"make test":        "it is a step of CI",
	"make conformance": "it is a step of CI",
	"go test":          "make test and make e2e run these tests",
	"make image":       "e2e/chart builds the image, and pushing it takes a registry",
	"M=github.com":     "e2e/install takes these steps",

	"kubectl -n ingress-nginx port-forward": "it takes a kubelet",
}

var (
	top = must(filepath.Abs("../../../.."))

	shBlock = regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```")
	file    = regexp.MustCompile("(?ms)^```yaml\n(# ([\\w.-]+\\.yaml)\n.*?)^```")
	// A command's lines but the last end with a backslash.
	commandLines = regexp.MustCompile(`(?m)^ *[^#\s](?:.*\\\n)*.*$`)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMain(m *testing.M) {
	commandtest.Become()
	// The examples' modules are fetched while there is a network.
	for _, module := range []string{top, filepath.Join(top, "examples/plugin")} {
		if out, err := exec.Command("go", "list", "-C", module, "-deps", "./...").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "fetch the modules: %v\n%s", err, out)
			os.Exit(1)
		}
	}
	netns.Enter()
	m.Run()
}

func TestShBlocks(t *testing.T) {
	w := newWorld(t)
	for name, text := range pages(t) {
		if blocks := shBlock.FindAllStringSubmatch(text, -1); blocks != nil {
			t.Run(name, func(t *testing.T) {
				sh := w.shell(t, path.Dir(name))
				for _, m := range file.FindAllStringSubmatch(text, -1) {
					require.NoError(t, os.WriteFile(filepath.Join(sh.dir, m[2]), []byte(m[1]), 0o600))
				}
				for _, m := range blocks {
					sh.runBlock(t, runnable(m[1]))
				}
			})
		}
	}
}

func TestEachExceptionIsNeeded(t *testing.T) {
	var all string
	for _, text := range pages(t) {
		all += text
	}
	for start := range notRun {
		assert.Contains(t, all, "\n"+start)
	}
}

// runnable returns a block's commands, up to the first that is not run.
func runnable(block string) []string {
	commands := commandLines.FindAllString(block, -1)
	for start := range notRun {
		if i := slices.IndexFunc(commands, func(c string) bool { return strings.HasPrefix(c, start) }); i >= 0 {
			commands = commands[:i]
		}
	}
	return commands
}

// pages yields the name and the text of each Markdown file, in a fixed order.
func pages(t *testing.T) func(yield func(name, text string) bool) {
	var names []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md"} {
		found := must(fs.Glob(os.DirFS(top), pattern))
		require.NotEmpty(t, found, pattern)
		names = append(names, found...)
	}
	return func(yield func(name, text string) bool) {
		for _, name := range names {
			if !yield(name, string(must(os.ReadFile(filepath.Join(top, name))))) {
				return
			}
		}
	}
}
