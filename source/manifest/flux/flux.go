// Package flux fills in variables as Flux does after it has built a Kustomization.
package flux

import (
	"regexp"

	"github.com/fluxcd/pkg/envsubst"
)

var (
	placeholder = regexp.MustCompile(`\$?\$\{[A-Za-z_](?:[^{}\n]|\$\{[^{}\n]*\})*\}`)
	separator   = regexp.MustCompile(`(?m)^---`)
	optOut      = regexp.MustCompile(`(?m)^[^#\n]*kustomize\.toolkit\.fluxcd\.io/substitute["']?:\s*["']?disabled`)
)

// Substitute returns an edit for [manifest.WithEdit] that replaces ${NAME}, and forms
// such as ${NAME:=default}. It skips the documents that opt out.
//
// A variable that has neither a value nor a default stays as it is written, and so
// gets a finding. Flux would leave nothing there, which makes a host match all.
func Substitute(vars map[string]string) func(text []byte) []byte {
	lookUp := func(name string) (string, bool) {
		value, ok := vars[name]
		return value, ok
	}
	fill := func(written []byte) []byte {
		value, err := envsubst.Eval(string(written), lookUp)
		if err != nil {
			return written
		}
		return []byte(value)
	}
	return func(text []byte) (edited []byte) {
		start := 0
		for _, at := range append(separator.FindAllIndex(text, -1), []int{len(text)}) {
			document := text[start:at[0]]
			if start = at[0]; !optOut.Match(document) {
				document = placeholder.ReplaceAllFunc(document, fill)
			}
			edited = append(edited, document...)
		}
		return edited
	}
}
