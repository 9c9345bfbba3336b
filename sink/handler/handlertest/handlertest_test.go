package handlertest

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
)

// A key lets in the requests that show a Secret's value, if a Service agrees.
type key struct {
	Header string
	// Lost does not travel.
	Lost bool `json:"-"`
}

func (k key) String() string               { return k.Header }
func (key) SecretRefs() []source.SecretRef { return []source.SecretRef{{Name: "key"}} }
func (key) ServiceRefs() []source.Target   { return []source.Target{{Name: "judge", Port: 80}} }

var keyType = source.NewGuard[key]("test/key", source.PhaseLogin)

type serveFunc func(k key, s *handler.Setup, next http.Handler, w http.ResponseWriter, r *http.Request)

func sound(k key, s *handler.Setup, next http.Handler, w http.ResponseWriter, r *http.Request) {
	res, err := (&http.Client{Transport: s.Services[0]}).Get("http://judge/")
	if err != nil || res.Body.Close() != nil || res.StatusCode != http.StatusTeapot || r.Header.Get(k.Header) != string(s.Secrets[0].Reveal()["key"]) {
		handler.Refuse(w, r, http.StatusUnauthorized, "")
		return
	}
	next.ServeHTTP(w, r)
}

func subject(sample key, serve serveFunc) Subject {
	return Subject{
		Handler: handler.New(keyType, func(_ context.Context, k key, s *handler.Setup) (handler.Middleware, error) {
			return func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(k, s, next, w, r) })
			}, nil
		}),
		Policy:   keyType.Filter(source.Extension{Kind: "Key"}, sample),
		Secrets:  []map[string][]byte{{"key": []byte("open sesame")}},
		Services: []http.Handler{http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })},
		Admit:    func(r *http.Request) { r.Header.Set("Key", "open sesame") },
	}
}

func TestASoundHandlerPasses(t *testing.T) { Run(t, subject(key{Header: "Key"}, sound)) }

func TestEachRuleCanFail(t *testing.T) {
	sample := key{Header: "Key", Lost: true}
	open := func(_ key, _ *handler.Setup, next http.Handler, w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r)
	}
	for rule, s := range map[string]Subject{
		"sample":      subject(key{}, sound),
		"admits":      subject(key{Header: "Other"}, sound),
		"refuses":     subject(sample, open),
		"concurrency": subject(sample, open),
		"travels": subject(sample, func(k key, s *handler.Setup, next http.Handler, w http.ResponseWriter, r *http.Request) {
			if k.Lost {
				sound(k, s, next, w, r)
			}
		}),
		"streams": subject(sample, func(k key, s *handler.Setup, next http.Handler, w http.ResponseWriter, r *http.Request) {
			sound(k, s, next, struct{ http.ResponseWriter }{w}, r)
		}),
		"secrecy": subject(sample, func(_ key, s *handler.Setup, _ http.Handler, w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "expected "+string(s.Secrets[0].Reveal()["key"]))
		}),
	} {
		assert.ErrorContains(t, contract.Named(rules(s), rule).Verify(t), "broken rule", rule)
	}
}
