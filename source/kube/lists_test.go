package kube_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/kube"
)

var ingresses = source.Watch{Resource: kinds.Ingress, Routes: true}

// newStandIn returns the config of a server that has only Ingresses, since a
// real one streams lists only with a recent etcd, and never on cue. It passes
// the access check, and gives other lists and watches to handle.
func newStandIn(t testing.TB, handle http.HandlerFunc) *rest.Config {
	mux := http.NewServeMux()
	mux.HandleFunc("/apis/networking.k8s.io/v1", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"resources": [{"name": "ingresses"}]}`)
	})
	mux.HandleFunc("/apis/networking.k8s.io/v1/ingresses", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.FormValue("limit") == "1":
			writeList(w, "check")
		case r.FormValue("resourceVersion") != "check":
			handle(w, r)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func ingressJSON(name, version string) string {
	return fmt.Sprintf(`{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
		"metadata": {"namespace": "shop", "name": %q, "uid": %[1]q, "resourceVersion": %q}}`, name, version)
}

func writeList(w http.ResponseWriter, version string, items ...string) {
	fmt.Fprintf(w, `{"apiVersion": "networking.k8s.io/v1", "kind": "IngressList", "metadata": {"resourceVersion": %q}, "items": [%s]}`,
		version, strings.Join(items, ","))
}

func event(kind, object string) string {
	return fmt.Sprintf(`{"type": %q, "object": %s}`, kind, object)
}

var (
	endOfList = event("BOOKMARK", `{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
		"metadata": {"resourceVersion": "9", "annotations": {"k8s.io/initial-events-end": "true"}}}`)
	expired = event("ERROR", `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}`)
)

// stream writes events until the client hangs up.
func stream(w http.ResponseWriter, r *http.Request, events <-chan string) {
	for {
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
			return
		case e := <-events:
			if fmt.Fprintln(w, e); e == expired {
				return
			}
		}
	}
}

func TestStreamingList(t *testing.T) {
	t.Parallel()
	events := make(chan string, 1000)
	config := newStandIn(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "true", r.FormValue("sendInitialEvents"), r.URL)
		stream(w, r, events)
	})
	config.Timeout = patience
	r := record(t, kube.New(config), ingresses)
	addAll := func(from, to int) {
		for i := from; i < to; i++ {
			events <- event("ADDED", ingressJSON(fmt.Sprint("web-", i), "1"))
		}
	}

	addAll(0, 501)
	assert.Len(t, r.next(), 500, "a page is sent before the list ends")
	events <- event("DELETED", ingressJSON("web-0", "2"))
	events <- endOfList
	r.expect("put web-500", "delete web-0")
	r.expect("complete")
	events <- event("MODIFIED", ingressJSON("web-1", "10"))
	r.expect("put web-1")

	events <- expired
	addAll(3, 1200)
	events <- event("ADDED", ingressJSON("web-1", "10"))
	events <- endOfList
	relist := r.next()
	require.Len(t, relist, 700, "699 new objects and one deletion, in one step")
	assert.Equal(t, source.Delete(kinds.Ingress.Kind, "shop", "web-2"), relist[699])
}

func TestUnfinishedStreamFallsBackToPages(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for _, ending := range []string{"closes", "stalls"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			config := newStandIn(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.FormValue("sendInitialEvents") != "":
					for i := range 500 {
						fmt.Fprintln(w, event("ADDED", ingressJSON(fmt.Sprint("web-", i), "1")))
					}
					if ending == "stalls" {
						stream(w, r, nil)
					}
				case r.FormValue("watch") != "":
					stream(w, r, nil)
				default:
					writeList(w, "2", ingressJSON("web-7", "1"))
				}
			})
			r := record(t, kube.New(config), ingresses)
			assert.Len(t, r.next(), 500)
			assert.Len(t, r.next(), 500, "one put, and deletions of the rest")
			r.expect("complete")
		})
	}
}

func TestUnreadableObjectHarmsNoOther(t *testing.T) {
	t.Parallel()
	broken := func(name string) string {
		return strings.Replace(ingressJSON(name, "1"), "{", `{"spec": {"rules": 7},`, 1)
	}
	events := make(chan string, 2)
	config := newStandIn(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("sendInitialEvents") != "":
			w.WriteHeader(http.StatusUnprocessableEntity)
		case r.FormValue("watch") != "":
			stream(w, r, events)
		default:
			writeList(w, "1", broken("bad"), ingressJSON("good", "1"))
		}
	})
	r := record(t, kube.New(config), ingresses)
	listed := r.expect("put bad", "put good")
	assert.Nil(t, listed[0].Object)
	assert.Equal(t, source.CodeInvalid, listed[0].Findings[0].Code)
	assert.Contains(t, listed[0].Findings[0].Message, "spec.rules")
	assert.IsType(t, kinds.Ingress.Object, listed[1].Object)
	r.expect("complete")

	events <- event("MODIFIED", broken("good"))
	events <- event("DELETED", broken("bad"))
	assert.Nil(t, r.expect("put good")[0].Object)
	r.expect("delete bad")
}

func TestFirstListArrivesInPages(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	var creating errgroup.Group
	creating.SetLimit(8)
	for i := range 520 {
		creating.Go(func() error {
			return c.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: fmt.Sprint("map-", i)}})
		})
	}
	require.NoError(t, creating.Wait())

	var continued atomic.Bool
	config := intercept(c.Config(), func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if req.URL.Query().Has("sendInitialEvents") {
			return nil, http.ErrNotSupported
		}
		if req.URL.Query().Has("continue") {
			continued.Store(true)
		}
		return next.RoundTrip(req)
	})
	r := record(t, kube.New(config, kube.WithReferenceNamespaces(ns)), source.Watch{Resource: kinds.ConfigMap})
	assert.Len(t, r.next(), 500)
	assert.Len(t, r.next(), 20)
	r.expect("complete")
	assert.True(t, continued.Load(), "the server was asked for pages")
}
