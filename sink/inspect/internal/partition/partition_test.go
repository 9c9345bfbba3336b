package partition_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/sink/inspect/internal/partition"
)

func matcher(patterns []partition.Pattern) func(string) []int {
	expressions := make([]*regexp.Regexp, len(patterns))
	for i, p := range patterns {
		expressions[i] = regexp.MustCompile("^(?:" + map[partition.Kind]string{
			partition.Exact: regexp.QuoteMeta(p.Text), partition.Prefix: regexp.QuoteMeta(p.Text) + "(/.*)?", partition.Regexp: p.Text,
		}[p.Kind] + ")$")
	}
	return func(text string) (matches []int) {
		for i, re := range expressions {
			if re.MatchString(text) {
				matches = append(matches, i)
			}
		}
		return matches
	}
}

// verify checks each sample, and returns the sets of matches that were found.
func verify(t *testing.T, patterns []partition.Pattern, classes []partition.Class) map[string]bool {
	found, matches := map[string]bool{}, matcher(patterns)
	for _, c := range classes {
		found[fmt.Sprint(c.Matches)] = true
		require.NotEmpty(t, c.Samples)
		for _, sample := range c.Samples {
			require.Equal(t, fmt.Sprint(matches(sample)), fmt.Sprint(c.Matches), "%q in %v", sample, patterns)
		}
	}
	return found
}

func TestPathsFindEveryClassThatBruteForceDoes(t *testing.T) {
	all := []string{"/"}
	for i := 0; len(all) < 900; i++ {
		for _, part := range []string{"a", "b", "A", "/", ".", "%2F"} {
			all = append(all, all[i]+part)
		}
	}
	all = slices.DeleteFunc(all, func(path string) bool { return urlpath.Normalize(path) != path })
	for seed := range uint64(60) {
		r := fixture.NewRandom(seed)
		var patterns []partition.Pattern
		for range 1 + r.IntN(5) {
			p := partition.Pattern{Kind: partition.Kind(r.IntN(2 + int(seed%2))), Text: fixture.Pick(r, "/a", "/a/", "/a/b", "/ab", "/", "/a%2F")}
			if p.Kind == partition.Regexp {
				p.Text = fixture.Pick(r, "", "(?i)", "^") + fixture.Pick(r, "/", "/a", ".*") +
					strings.Join(fixture.Some(r, 3, func() string { return fixture.Pick(r, "a", "b?", ".*", "[^/]+", "(/|$)", `\b`, `\.`, "%..", "|/b") }), "")
			}
			if !slices.Contains(patterns, p) {
				patterns = append(patterns, p)
			}
		}
		classes, complete := partition.Paths(patterns, "fresh")
		require.True(t, complete)
		found, matches := verify(t, patterns, classes), matcher(patterns)
		for _, c := range classes {
			for _, sample := range c.Samples {
				require.Equal(t, urlpath.Normalize(sample), sample)
			}
		}
		for _, path := range all {
			if !found[fmt.Sprint(matches(path))] {
				t.Fatalf("seed %d: no class has %q for %v", seed, path, patterns)
			}
		}
	}
}

func TestPathsOwnUpToTooManyClasses(t *testing.T) {
	var patterns []partition.Pattern
	for i := range 24 {
		patterns = append(patterns, partition.Pattern{Kind: partition.Regexp, Text: fmt.Sprintf(".*%c.*", 'a'+i)})
	}
	patterns = append(patterns, partition.Pattern{Kind: partition.Exact, Text: "/0/1/2/3/4/5/6/7/8/9"})
	classes, complete := partition.Paths(patterns, "fresh")
	assert.False(t, complete)
	assert.True(t, slices.ContainsFunc(classes, func(c partition.Class) bool { return slices.Equal(c.Matches, []int{24}) }))
}

func TestValues(t *testing.T) {
	patterns := []partition.Pattern{{Kind: partition.Regexp, Text: "v[0-9]+"}, {Text: "v1"}, {Kind: partition.Regexp, Text: "v. ?"}}
	classes, complete := partition.Values(patterns, true)
	assert.True(t, complete)
	assert.Equal(t, map[string]bool{"[0]": true, "[2]": true, "[0 2]": true, "[0 1 2]": true}, verify(t, patterns, classes))

	patterns = []partition.Pattern{{Kind: partition.Regexp, Text: "é+"}, {Text: "é"}}
	classes, complete = partition.Values(patterns, true)
	assert.False(t, complete)
	assert.Equal(t, map[string]bool{"[0 1]": true}, verify(t, patterns, classes))
}
