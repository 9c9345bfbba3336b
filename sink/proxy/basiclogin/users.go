package basiclogin

import (
	"crypto/subtle"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tg123/go-htpasswd"

	"github.com/routefeed/routefeed/source/policy"
)

type user struct {
	hash htpasswd.EncodedPasswd
	// good is a keyed digest of the last password that has matched.
	good atomic.Pointer[[]byte]
}

// readUsers skips the entries that it cannot use, and logs how many: whatever they
// say may be a password.
func readUsers(b policy.Basic, data map[string][]byte, logger *slog.Logger) (map[string]*user, error) {
	entries, err := b.Users(data)
	users, skipped := map[string]*user{}, 0
	for name, text := range entries {
		if hash := parseHash(strings.TrimSpace(text)); hash != nil && name != "" {
			users[name] = &user{hash: hash}
		} else {
			skipped++
		}
	}
	if skipped > 0 {
		logger.Warn("some users cannot log in, since their hash is of an unknown kind or too costly; make it anew with htpasswd -B", "secret", b.Secret.Name, "users", skipped)
	}
	return users, err
}

// Beyond these, one check would hold up all others for seconds.
const (
	maxBcryptCost = 14
	maxRounds     = 1_000_000
)

var cost = regexp.MustCompile(`^\$(?:2\w?\$(\d+)|[56]\$rounds=(\d+))\$`)

func parseHash(text string) htpasswd.EncodedPasswd {
	if password, ok := strings.CutPrefix(text, "{PLAIN}"); ok {
		return plain(password)
	}
	if parts := cost.FindStringSubmatch(text); parts != nil {
		n, err := strconv.Atoi(parts[1] + parts[2])
		if err != nil || n > maxRounds || parts[1] != "" && n > maxBcryptCost {
			return nil
		}
	}
	for _, parse := range []htpasswd.PasswdParser{htpasswd.AcceptBcrypt, htpasswd.AcceptMd5, htpasswd.AcceptCryptSha, htpasswd.AcceptSha, htpasswd.AcceptSsha} {
		if hash, err := parse(text); hash != nil && err == nil {
			return hash
		}
	}
	return nil
}

type plain string

func (p plain) MatchesPassword(password string) bool {
	return subtle.ConstantTimeCompare([]byte(p), []byte(password)) == 1
}
