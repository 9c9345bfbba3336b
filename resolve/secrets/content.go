package secrets

import (
	"errors"
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

var desHash = regexp.MustCompile(`^[./0-9A-Za-z]{13}$`)

// examine returns why the handler of a built-in guard could not use a Secret, so that
// the tools and the status know it too, and how many users could not log in.
func examine(p *source.Policy, data map[string][]byte) (lockedOut int, err error) {
	if _, ok := policy.ClientCertificate.Get(p); ok && len(data["ca.crt"]) == 0 {
		return 0, errors.New(`the Secret has no key "ca.crt"`)
	}
	basic, ok := policy.BasicLogin.Get(p)
	if anyOf, combined := policy.AnyLogin.Get(p); combined && anyOf.Basic != nil {
		basic, ok = *anyOf.Basic, true
	}
	if !ok {
		return 0, nil
	}
	users, err := basic.Users(data)
	for _, hash := range users {
		if desHash.MatchString(strings.TrimSpace(hash)) {
			lockedOut++
		}
	}
	return lockedOut, err
}
