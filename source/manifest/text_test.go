package manifest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	networkingv1 "k8s.io/api/networking/v1"
)

func inUTF16(t *testing.T, mark unicode.BOMPolicy, text string) string {
	text, err := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text)
	require.NoError(t, err)
	return text
}

func TestAnEditGetsTheDecodedText(t *testing.T) {
	got := run(t, inText(inUTF16(t, unicode.UseBOM, ingress("a", "HOST"))), WithEdit(func(text []byte) []byte {
		return bytes.ReplaceAll(text, []byte("HOST"), []byte("a.test"))
	}))
	require.Len(t, got.puts, 1)
	for _, e := range got.puts {
		assert.Equal(t, "a.test", e.Object.(*networkingv1.Ingress).Spec.Rules[0].Host)
	}
}

func TestAFileInAFolderThatIsNoTextFailsTheStartIfItShowsARoute(t *testing.T) {
	for text, fails := range map[string]bool{
		inUTF16(t, unicode.IgnoreBOM, ingress("b", "b.test")): true,
		"\x85\x02\x0c\x00\x8b":                                true,  // as it may hold anything
		"greeting: caf\xe9\n":                                 false, // its ASCII shows that it is no manifest
		inUTF16(t, unicode.UseBOM, "greeting: ['"):            false,
	} {
		source := New(inFiles(map[string]string{"a.yaml": ingress("a", "a.test"), "b.yaml": text}))
		if err := source.Run(t.Context(), newRecorder().stream()); fails {
			assert.ErrorContains(t, err, "b.yaml:1: byte 0x")
		} else {
			assert.NoError(t, err, text)
		}
	}
}
