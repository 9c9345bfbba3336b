// Package basiclogin applies [policy.BasicLogin].
//
// It knows the hashes of htpasswd and of crypt: bcrypt, MD5, SHA-256, SHA-512, {SHA},
// {SSHA} and {PLAIN}. A good password is hashed once. Wrong ones can take at most a
// quarter of the processors, or half of a single one, over all routes together.
package basiclogin

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"strings"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/internal/login"
	"github.com/routefeed/routefeed/source/policy"
)

// maxPassword bounds the hashes whose cost grows with its square.
const maxPassword = 256

// New returns the handler.
func New() handler.Handler {
	return handler.New(policy.BasicLogin, func(_ context.Context, b policy.Basic, s *handler.Setup) (handler.Middleware, error) {
		c, err := NewChecker(b, s)
		return login.Any(c), err
	})
}

type checker struct {
	policy.Basic
	users     map[string]*user
	key       []byte // of the digests of good passwords
	challenge string
}

// NewChecker is for the handler that combines logins.
func NewChecker(b policy.Basic, s *handler.Setup) (login.Checker, error) {
	users, err := readUsers(b, s.Secrets[0].Reveal(), s.Logger)
	realm := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(b.Realm)
	return &checker{Basic: b, users: users, key: []byte(rand.Text()), challenge: `Basic realm="` + realm + `"`}, err
}

func (c *checker) Check(r *http.Request) login.Outcome {
	refusal := login.Outcome{Status: http.StatusUnauthorized, Refuse: c.ask}
	name, password, _ := r.BasicAuth()
	u := c.users[name]
	if u == nil || len(password) > maxPassword {
		return refusal
	}
	mac := hmac.New(sha256.New, c.key)
	mac.Write([]byte(password))
	digest := mac.Sum(nil)
	isKnown := func() bool { good := u.good.Load(); return good != nil && hmac.Equal(*good, digest) }
	if !isKnown() {
		// While this request has waited, another with the same password may have passed.
		matched, err := hashing.run(r.Context(), handler.CallOf(r).Request.Client, func() bool {
			if !isKnown() && !u.hash.MatchesPassword(password) {
				return false
			}
			u.good.Store(&digest)
			return true
		})
		if err != nil {
			return login.Outcome{Status: http.StatusServiceUnavailable}
		}
		if !matched {
			return refusal
		}
	}
	return login.Outcome{Admit: func(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
		if c.UserHeader != "" {
			r.Header.Set(c.UserHeader, name)
		}
		return w
	}}
}

func (c *checker) ask(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", c.challenge)
	handler.Refuse(w, r, http.StatusUnauthorized, "")
}

func (c *checker) Strip(r *http.Request) {
	if !c.KeepHeader {
		handler.CallOf(r).Withhold("Authorization") // which a later login may still need
	}
	if c.UserHeader != "" {
		handler.SetHeader(r, c.UserHeader)
	}
}
