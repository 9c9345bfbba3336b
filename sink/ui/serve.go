package ui

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
)

//go:embed assets
var assets embed.FS

// contentTypes are not left to package mime, whose table the machine can change.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func (p *Page) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { serveAsset(w, "index.html") })
	mux.HandleFunc("/assets/{name}", func(w http.ResponseWriter, r *http.Request) { serveAsset(w, r.PathValue("name")) })
	mux.Handle("/api/v1/status", endpoint(p.answerStatus))
	mux.Handle("/api/v1/routes", endpoint(p.answerRoutes))
	mux.Handle("/api/v1/routes/{id}", endpoint(p.answerRoute))
	mux.Handle("/api/v1/explain", endpoint(p.answerExplain))
	mux.Handle("/api/v1/findings", endpoint(p.answerFindings))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusNotFound, noSuchPage) })
	return mux
}

const noSuchPage = "there is no such page"

func serveAsset(w http.ResponseWriter, name string) {
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		fail(w, http.StatusNotFound, noSuchPage)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(data) // the client has gone
}

// A badRequest is an error in what the client has asked.
type badRequest struct{ error }

// endpoint serves an answer as JSON. No lock is held while the client reads it.
func endpoint[T any](answer func(*http.Request, url.Values) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parameters, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			fail(w, http.StatusBadRequest, "the query: "+err.Error())
			return
		}
		switch body, err := answer(r, parameters); {
		case err == nil:
			reply(w, http.StatusOK, body)
		case errors.As(err, &badRequest{}):
			fail(w, http.StatusBadRequest, err.Error())
		case errors.Is(err, errNoSuchRoute):
			fail(w, http.StatusNotFound, err.Error())
		default:
			fail(w, http.StatusServiceUnavailable, err.Error())
		}
	})
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

func fail(w http.ResponseWriter, code int, message string) {
	reply(w, code, struct {
		Message string `json:"message"`
	}{message})
}

// integer returns a parameter between zero and most, or fallback if it is absent.
func integer(parameters url.Values, name string, fallback, most int) (int, error) {
	text := parameters.Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > most {
		return 0, badRequest{fmt.Errorf("%s: %q is not a whole number from 0 to %d", name, text, most)}
	}
	return n, nil
}
