// Package fault decides whether an edit has made an object or a file worse.
package fault

import (
	"slices"

	"github.com/routefeed/routefeed/source"
)

// HasNew reports whether findings has more of some message than known. It goes
// by messages, since an edit elsewhere moves fields and lines.
func HasNew(findings, known []source.Finding) bool {
	left := map[string]int{}
	for _, f := range known {
		left[f.Message]++
	}
	return slices.ContainsFunc(findings, func(f source.Finding) bool {
		left[f.Message]--
		return left[f.Message] < 0
	})
}
