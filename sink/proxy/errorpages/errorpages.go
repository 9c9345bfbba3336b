// Package errorpages applies [policy.ErrorPages].
package errorpages

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/internal/aside"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler. If the Service cannot be reached, the first answer stands.
func New() handler.Handler {
	return handler.New(policy.ErrorPages, func(_ context.Context, p policy.Pages, s *handler.Setup) (handler.Middleware, error) {
		source := &pages{p.Statuses, aside.Compile(p.Headers), s.Services}
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(&writer{ResponseWriter: w, pages: source, request: r}, r)
		}), nil
	})
}

type pages struct {
	statuses []int
	headers  aside.Headers
	services []http.RoundTripper // one or none
}

// A writer gives a page in place of an answer, and discards what follows of that.
type writer struct {
	http.ResponseWriter
	*pages
	request  *http.Request
	replaced bool
}

func (w *writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *writer) Write(data []byte) (int, error) {
	if w.replaced {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

func (w *writer) WriteHeader(status int) {
	if w.replaced = slices.Contains(w.statuses, status) && w.replace(status); !w.replaced {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *writer) replace(status int) bool {
	if len(w.services) == 0 {
		w.keepOwnHeaders()
		handler.Refuse(w.ResponseWriter, w.request, http.StatusNotFound, "")
		return true
	}
	call := handler.CallOf(w.request)
	ctx, cancel := context.WithTimeout(w.request.Context(), aside.Timeout)
	defer cancel()
	out, err := aside.NewRequest(ctx, w.request, http.MethodGet, "http://pages/")
	if err != nil {
		return false
	}
	out.Host, out.URL.RawQuery = call.Request.Host, strings.ReplaceAll(call.Request.Query, " ", "%20")
	w.headers.Set(out, call)
	handler.SetHeader(out, "X-Code", strconv.Itoa(status))
	page, err := w.services[0].RoundTrip(out)
	if err != nil {
		return false
	}
	defer page.Body.Close()
	w.keepOwnHeaders()
	for name, values := range page.Header {
		if _, own := w.Header()[name]; !own && !aside.IsFraming(name) {
			w.Header()[name] = values
		}
	}
	w.ResponseWriter.WriteHeader(page.StatusCode)
	_, _ = io.Copy(w.ResponseWriter, page.Body) // the status is out, so nobody can be told
	return true
}

// keepOwnHeaders removes all but those that the proxy and the route's policies have set.
func (w *writer) keepOwnHeaders() {
	maps.DeleteFunc(w.Header(), func(name string, _ []string) bool {
		return !strings.HasPrefix(name, "Access-Control-") && !slices.Contains([]string{"Connection", "Strict-Transport-Security", "Vary", "Www-Authenticate"}, name)
	})
}
