package term

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func terminal(out io.Writer, columns int) *Writer {
	return &Writer{out: out, color: true, columns: func() int { return columns }}
}

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		`/a b/\d+ "café" 店`: `/a b/\d+ "café" 店`,
		"\x1b[2Jgone":       `\x1b[2Jgone`,
		"a\r\nb\tc":         `a\r\nb\tc`,
		"\u009b31m\x7f":     `\u009b31m\x7f`,
		"left\u202eright":   `left\u202eright`,
		"cut\x9b\xff":       `cut\x9b\xff`,
	} {
		assert.Equal(t, want, Safe(text))
	}
	rapid.Check(t, func(t *rapid.T) {
		safe := Safe(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")))
		assert.True(t, utf8.ValidString(safe))
		assert.False(t, strings.ContainsFunc(safe, unicode.IsControl))
		assert.Equal(t, safe, Safe(safe))
	})
}

func TestSafeJSONKeepsTheValue(t *testing.T) {
	const text = "\x1b \x7f \u009b \u202e é"
	data, err := json.Marshal(text)
	require.NoError(t, err)
	safe := SafeJSON(data)
	assert.Equal(t, `"\u001b \u007f \u009b \u202e é"`, string(safe))
	var back string
	require.NoError(t, json.Unmarshal(safe, &back))
	assert.Equal(t, text, back)
}

func TestStylesShowOnlyOnATerminal(t *testing.T) {
	var pipe, screen bytes.Buffer
	for _, w := range []*Writer{New(&pipe), terminal(&screen, 80)} {
		w.Line(Join(", ", Red.Of("a\x1b"), Text{}, Plain.Of(1)), errors.New("\nb"))
	}
	assert.Equal(t, `a\x1b, 1\nb`+"\n", pipe.String())
	assert.Equal(t, "\x1b[31m"+`a\x1b`+"\x1b[0m"+`, 1\nb`+"\n", screen.String())
}

func TestTableAlignsByCells(t *testing.T) {
	var out bytes.Buffer
	table := New(&out).Table("NAME", "N", "NOTE")
	table.Row(Green.Of("店店店"), 10, "wide")
	table.Row("a\tb", 2, "")
	table.Row(strings.Repeat("x", 80), 3, "long")
	require.NoError(t, table.Flush())
	table.Row("", 4, "later")
	require.NoError(t, table.Flush())
	assert.Equal(t, `NAME     N    NOTE
店店店   10   wide
a\tb     2
`+strings.Repeat("x", 80)+`   3    long
         4    later
`, out.String())
}

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status := func() string { return "read\nmany files" }
		var out bytes.Buffer

		stop := New(&out).Progress(status)
		time.Sleep(time.Minute)
		stop()
		assert.Empty(t, out.String(), "in a pipe")

		w := terminal(&out, 11)
		w.color = false
		stop = w.Progress(status)
		time.Sleep(progressDelay / 2)
		stop()
		assert.Empty(t, out.String(), "for short work")

		stop = w.Progress(status)
		time.Sleep(progressDelay + progressInterval/2)
		w.Line("log")
		time.Sleep(progressInterval)
		stop()
		assert.Equal(t, clearLine+`⠋ read\nma`+clearLine+"log\n"+clearLine+`⠙ read\nma`+clearLine, out.String())
	})
}

func TestErrKeepsAFailedWrite(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	w := New(writer)
	w.Line("lost")
	assert.ErrorIs(t, w.Err(), io.ErrClosedPipe)
}
