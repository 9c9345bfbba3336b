package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/source"
)

// Affinity keeps a client with one endpoint for as long as that is ready.
var Affinity = source.NewTuning[Session]("affinity", source.PhaseEdit)

// A Session is kept in a cookie or a header, whose value has the form
// "ENDPOINT|TARGET". Both parts are digests, so any replica can follow it.
type Session struct {
	Name string `json:"name"`
	// Header makes Name that of a header, which the client copies from an answer.
	Header bool   `json:"header,omitempty"`
	Path   string `json:"path,omitempty"`
	Domain string `json:"domain,omitempty"`
	// MaxAge is the cookie's, in seconds. Zero ends it with the browser's session.
	MaxAge int `json:"maxAge,omitempty"`
	// Lifetime, in seconds, ends the session whatever the client keeps.
	Lifetime int `json:"lifetime,omitempty"`
	// SameSite is "Strict", "Lax", "None" or empty.
	SameSite string `json:"sameSite,omitempty"`
	// Secure marks the cookie so also over plain HTTP.
	Secure bool `json:"secure,omitempty"`
	// Redraw lets the weights move a session to another of the route's targets.
	Redraw bool `json:"redraw,omitempty"`
}

// ValueIn returns the session of a request with these headers, or "".
func (s Session) ValueIn(h http.Header) string {
	if s.Header {
		return h.Get(s.Name)
	}
	return valueIn(strings.Join(h["Cookie"], ";"), ";", s.Name)
}

// TargetIn returns the target that a request's session is with, or nil. One that has
// lost its weight has lost its sessions too.
func (s Session) TargetIn(h http.Header, targets []source.Target) *source.Target {
	if _, id, ok := strings.Cut(s.ValueIn(h), "|"); ok {
		for i := range targets {
			if t := &targets[i]; t.Reachable() && t.Invalid == nil && SessionTarget(t) == id {
				return t
			}
		}
	}
	return nil
}

// String implements [fmt.Stringer].
func (s Session) String() string {
	text := "affinity by the cookie " + s.Name
	if s.Header {
		text = "affinity by the header " + s.Name
	}
	add := func(set bool, format string, args ...any) {
		if set {
			text += ", " + fmt.Sprintf(format, args...)
		}
	}
	add(s.Path != "" && s.Path != "/", "for the path %q", s.Path)
	add(s.Domain != "", "for the domain %q", s.Domain)
	add(s.MaxAge > 0, "kept for %d s", s.MaxAge)
	add(s.Lifetime > 0, "valid for %d s", s.Lifetime)
	add(s.SameSite != "", "SameSite=%s", s.SameSite)
	add(s.Secure, "Secure")
	add(s.Redraw, "moved by the weights")
	return text
}

// Validate implements [source.Validator].
func (s Session) Validate() error {
	return cmp.Or(check(httpguts.ValidHeaderFieldName(s.Name), "name", "use a name without spaces or separators"),
		in("cookie", (&http.Cookie{Name: "name", Path: s.Path, Domain: s.Domain}).Valid()),
		check(s.MaxAge >= 0 && s.Lifetime >= 0, "maxAge and lifetime", "use 0 or more"),
		check(slices.Contains([]string{"", "Strict", "Lax", "None"}, s.SameSite), "sameSite", "use Strict, Lax or None"))
}

// SessionTarget returns the part of a session's value that stands for a target.
func SessionTarget(t *source.Target) string {
	sum := sha256.Sum256([]byte(source.JoinID(t.Namespace, t.Name, strconv.Itoa(int(t.Port)))))
	return hex.EncodeToString(sum[:8])
}
