// Package spelling tells which known word a slip of the hand was meant to be.
package spelling

import "strings"

// Suggest returns the candidate that word is most likely a slip for, or "".
func Suggest(word string, candidates []string) string {
	best, limit := "", min(1+len(word)/5, 3)
	for _, candidate := range candidates {
		if Near(word, candidate, limit) {
			for best = candidate; limit >= 0 && Near(word, candidate, limit); {
				limit--
			}
		}
	}
	return best
}

// Near reports whether at most a few edits, letter case aside, turn a into b.
// An edit adds, drops or changes a letter, or swaps two.
func Near(a, b string, edits int) bool {
	if max(len(a)-len(b), len(b)-len(a)) > edits {
		return false
	}
	for a != "" && b != "" && strings.EqualFold(a[:1], b[:1]) {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return true
	}
	swapped := len(a) > 1 && len(b) > 1 && strings.EqualFold(a[:1], b[1:2]) && strings.EqualFold(a[1:2], b[:1])
	return Near(a[1:], b[1:], edits-1) || Near(a[1:], b, edits-1) || Near(a, b[1:], edits-1) || swapped && Near(a[2:], b[2:], edits-1)
}
