// Package affinity applies [policy.Affinity].
package affinity

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler. It keeps nothing: all that a session needs is in its value.
func New() handler.Handler {
	return handler.New(policy.Affinity, func(_ context.Context, s policy.Session, _ *handler.Setup) (handler.Middleware, error) {
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			call := handler.CallOf(r)
			call.Steering.Endpoint = endpointIn(s, r)
			call.OnAnswer(func(h http.Header, call *handler.Call) {
				if reached := call.Steering.Reached; reached != 0 && reached != call.Steering.Endpoint {
					start(s, h, call)
				}
			})
			next.ServeHTTP(w, r)
		}), nil
	})
}

// endpointIn returns 0 unless the request has a session that is still on.
func endpointIn(s policy.Session, r *http.Request) uint64 {
	own, _, _ := strings.Cut(s.ValueIn(r.Header), "|")
	endpoint, since, _ := strings.Cut(own, ".")
	if started, _ := strconv.ParseInt(since, 10, 64); s.Lifetime > 0 && time.Now().Unix()-started > int64(s.Lifetime) {
		return 0
	}
	id, _ := strconv.ParseUint(endpoint, 16, 64) // a bad one is no endpoint's
	return id
}

var sameSite = map[string]http.SameSite{"Strict": http.SameSiteStrictMode, "Lax": http.SameSiteLaxMode, "None": http.SameSiteNoneMode}

func start(s policy.Session, h http.Header, call *handler.Call) {
	now := time.Now()
	value := strconv.FormatUint(call.Steering.Reached, 16) + "." + strconv.FormatInt(now.Unix(), 10) + "|" + policy.SessionTarget(call.Target)
	if s.Header {
		h.Set(s.Name, value)
		return
	}
	cookie := http.Cookie{
		Name: s.Name, Value: value, Path: cmp.Or(s.Path, "/"), Domain: s.Domain, MaxAge: s.MaxAge,
		Secure: s.Secure || call.Request.Scheme == "https", HttpOnly: true, SameSite: sameSite[s.SameSite],
	}
	if s.MaxAge > 0 {
		cookie.Expires = now.Add(time.Duration(s.MaxAge) * time.Second)
	}
	h.Add("Set-Cookie", cookie.String())
}
