// Package frozen holds JSON outputs to samples that earlier releases wrote.
package frozen

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var freeze = flag.Bool("freeze", false, "write the samples in testdata/frozen that do not exist yet")

// Assert checks JSON, or lines of it, against testdata/frozen/name. The
// output may have gained keys or reworded its prose, and must otherwise be equal.
func Assert(t testing.TB, name, output string) {
	t.Helper()
	path := filepath.Join("testdata", "frozen", name)
	if _, err := os.Stat(path); err != nil && *freeze {
		require.NoError(t, os.WriteFile(path, []byte(output), 0o600))
	}
	sample, err := os.ReadFile(path)
	require.NoError(t, err)
	want := Values(t, string(sample))
	assert.Equal(t, want, frozenPart(Values(t, output), want))
}

// Values decodes JSON, or lines of it.
func Values(t testing.TB, text string) (values []any) {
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
			case key == "message" || key == "summary" || key == "doc" || key == "failure":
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
