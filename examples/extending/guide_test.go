package extending

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheGuideShowsThisCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	files, err := filepath.Glob("*_test.go")
	require.NoError(t, err)
	code := read("../plugin/main.go")
	for _, file := range files {
		code += read(file)
	}
	blocks := regexp.MustCompile("(?s)```go(\n.*?)```").FindAllStringSubmatch(read("../../docs/guides/extend.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.True(t, strings.Contains(code, block[1]), "no file has this code of the guide:%s", block[1])
	}
	assert.Contains(t, blocks[0][1], "hostList) Apply")
	assert.Less(t, strings.Count(blocks[0][1], "\n"), 30, "the lines of the sink")
}
