package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/source"
)

// BenchmarkLoad sets the source beside the usual way to decode manifests.
func BenchmarkLoad(b *testing.B) {
	text := manyIngresses(5000)
	b.Run("source", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, New(inText(text)).Run(b.Context(), &source.Stream{Watches: allWatches, Send: func(...source.Event) {}}))
		}
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			for document := range strings.SplitSeq(text, "\n---\n") {
				require.NoError(b, yaml.Unmarshal([]byte(document), new(networkingv1.Ingress)))
			}
		}
	})
}
