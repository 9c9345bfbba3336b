package manual

import (
	"flag"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write the generated parts of the manual anew")

// top is the repository's folder, and is absolute since tests change theirs.
var top = func() string {
	dir, err := filepath.Abs("../..")
	if err != nil {
		panic(err)
	}
	return dir
}()

// files returns the project's own files, as paths from the top with slashes.
func files(t *testing.T, suffix string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
			return err
		case entry.IsDir() && (name == "bin" || base == "testdata" || name != "." && base[0] == '.'):
			return fs.SkipDir
		case entry.Type().IsRegular() && strings.HasSuffix(name, suffix):
			names = append(names, name)
		}
		return nil
	}))
	require.NotEmpty(t, names)
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(top, name))
	require.NoError(t, err)
	return string(text)
}

// assertCurrent checks that a file has this text, or with -update makes it so.
func assertCurrent(t *testing.T, name, want string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(want), 0o600))
	}
	assert.Equal(t, want, read(t, name), `%s is stale: run "make docs"`, name)
}

// A page is a Markdown file.
type page struct {
	name string
	// lines have their line ends. prose has the same, but is empty in blocks.
	lines, prose []string
	blocks       []block
}

// A block is fenced code.
type block struct {
	language, text string
	// The text is the page's lines[start:end], so start is the fence's line number.
	start, end int
	indent     string
	// section is the second-level heading above it.
	section string
}

func pages(t *testing.T) (all []page) {
	t.Helper()
	for _, name := range files(t, ".md") {
		all = append(all, parsePage(name, read(t, name)))
	}
	return all
}

func parsePage(name, text string) page {
	p := page{name: name, lines: strings.SplitAfter(text, "\n")}
	p.prose = make([]string, len(p.lines))
	var open *block
	var section string
	for i, line := range p.lines {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && open == nil:
			indent, _, _ := strings.Cut(line, "`")
			open = &block{language: language, start: i + 1, indent: indent, section: section}
		case isFence:
			open.end = i
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += strings.TrimPrefix(line, open.indent)
		default:
			p.prose[i] = line
			if heading, ok := strings.CutPrefix(line, "## "); ok {
				section = strings.TrimSpace(heading)
			}
		}
	}
	return p
}

var cellEscaper = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "$", `\$`, "\n", " ")

// plain makes a text that is no Markdown stay as it is in a table.
func plain(text string) string { return cellEscaper.Replace(strings.TrimSpace(text)) }

// code returns the words in backquotes, with commas between, for a table.
func code(words ...string) string {
	return "`" + strings.ReplaceAll(strings.Join(words, "`, `"), "|", `\|`) + "`"
}

func table(header []string, rows [][]string) string {
	text := "| " + strings.Join(header, " | ") + " |\n" + strings.Repeat("|---", len(header)) + "|\n"
	for _, row := range rows {
		text += "| " + strings.Join(row, " | ") + " |\n"
	}
	return text
}
