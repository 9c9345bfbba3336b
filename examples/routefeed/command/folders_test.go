package command_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestFolderCases runs the cases of several files. Each line of a file named
// expect runs in its folder:
//
//	ARGS => CODE [TEXT]   that exit code, and TEXT somewhere in the output; with !TEXT, nowhere
func TestFolderCases(t *testing.T) {
	if testing.Short() {
		t.Skip("loads and checks many folders")
	}
	files, err := filepath.Glob("testdata/cases/*/*/expect")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		folder := filepath.Dir(file)
		t.Run(strings.TrimPrefix(filepath.ToSlash(folder), "testdata/cases/"), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			require.Contains(t, string(text), " => ")
			t.Chdir(folder)
			for line := range strings.Lines(string(text)) {
				args, want, ok := strings.Cut(strings.TrimSpace(line), " => ")
				if !ok {
					continue
				}
				got := invoke(t, strings.Fields(args)...)
				code, part, _ := strings.Cut(strings.ToLower(want), " ")
				output := strings.ToLower(got.stdout + got.stderr)
				assert.Equal(t, code, strconv.Itoa(got.code), line+output)
				if absent, ok := strings.CutPrefix(part, "!"); ok {
					assert.NotContains(t, output, absent, line)
				} else {
					assert.Contains(t, output, part, line)
				}
			}
		})
	}
}
