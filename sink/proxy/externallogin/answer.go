package externallogin

import (
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/internal/aside"
	"github.com/routefeed/routefeed/source/policy"
)

// An answer is a login server's. It may be shared, so nobody changes it.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func (c *checker) admit(w http.ResponseWriter, r *http.Request, a *answer) http.ResponseWriter {
	for name, values := range a.header {
		listed := slices.ContainsFunc(c.ResponseHeaders, func(wanted string) bool { return strings.EqualFold(wanted, name) })
		aboutAnswer := strings.HasPrefix(name, "Content-") || name == "Date" || name == "Set-Cookie"
		if (listed || c.AllResponseHeaders && !aboutAnswer) && !aside.IsFraming(name) && name != "Host" {
			handler.SetHeader(r, name, strings.Join(values, ", "))
		}
	}
	if cookies := a.header["Set-Cookie"]; len(cookies) > 0 && c.Cookies != "" {
		return &cookieWriter{w, cookies, c.Cookies == policy.CookiesAlways}
	}
	return w
}

func (c *checker) refuse(w http.ResponseWriter, r *http.Request, a *answer) {
	h, redirects := w.Header(), a.status == http.StatusUnauthorized && c.SignIn != ""
	if c.Relay && !redirects {
		for name, values := range a.header {
			if !aside.IsFraming(name) {
				h[name] = slices.Clone(values)
			}
		}
		w.WriteHeader(a.status)
		_, _ = w.Write(a.body)
		return
	}
	if c.Cookies == policy.CookiesAlways || c.Cookies != "" && redirects {
		h["Set-Cookie"] = slices.Concat(h["Set-Cookie"], a.header["Set-Cookie"])
	}
	if challenges := a.header["Www-Authenticate"]; a.status == http.StatusUnauthorized && challenges != nil {
		h["Www-Authenticate"] = slices.Clone(challenges)
	}
	if !redirects {
		handler.Refuse(w, r, a.status, "")
		return
	}
	call := handler.CallOf(r)
	h.Set("Location", c.signIn(call.Route, call.Request))
	w.WriteHeader(http.StatusFound)
}

// A cookieWriter adds a login server's cookies to the backend's answer.
type cookieWriter struct {
	http.ResponseWriter
	cookies []string
	always  bool
}

func (w *cookieWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *cookieWriter) WriteHeader(status int) {
	if status >= http.StatusOK && (w.always || status < http.StatusBadRequest) {
		w.Header()["Set-Cookie"] = slices.Concat(w.Header()["Set-Cookie"], w.cookies)
	}
	w.ResponseWriter.WriteHeader(status)
}
