package proxy_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/policies"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A quota counts requests, and a badge judges them by a header.
type (
	quota struct {
		Requests int64 `json:"requests"`
	}
	badge struct {
		Value string `json:"value"`
	}
	password struct {
		Secret string `json:"secret"`
	}
)

func (q quota) String() string  { return fmt.Sprint(q.Requests, " requests") }
func (b badge) String() string  { return "the badge " + b.Value }
func (password) String() string { return "a password" }

func (p password) SecretRefs() []source.SecretRef { return []source.SecretRef{{Name: p.Secret}} }

func (b badge) Judge(r *source.Request) (int, bool) {
	if r.Header.Get("Badge") != b.Value {
		return http.StatusForbidden, true
	}
	return 0, true
}

var (
	quotaType    = source.NewGuard[quota]("test/quota", source.PhaseRate)
	badgeType    = source.NewGuard[badge]("test/badge", source.PhaseAddress)
	passwordType = source.NewGuard[password]("test/password", source.PhaseLogin)
)

func inputs() []resolve.Resolver {
	kind := func(name string) source.Resource {
		return source.Resource{Kind: source.Kind{Group: "test", Kind: name}, Plural: name, Versions: []string{"v1"}}
	}
	return []resolve.Resolver{
		policies.Of("quota", kind("Quota"), quotaType), policies.Of("badge", kind("Badge"), badgeType), policies.Of("password", kind("Password"), passwordType),
	}
}

func refTo(kind, name string) string {
	return fmt.Sprintf("{type: ExtensionRef, extensionRef: {group: test, kind: %s, name: %s}}", kind, name)
}

func middleware(serve func(w http.ResponseWriter, r *http.Request, next http.Handler)) handler.Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, next) })
	}
}

// counting sends the context of each instance that it builds.
func counting(built chan<- context.Context) handler.Handler {
	return handler.New(quotaType, func(ctx context.Context, q quota, _ *handler.Setup) (handler.Middleware, error) {
		var used atomic.Int64
		built <- ctx
		return middleware(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if used.Add(1) > q.Requests {
				handler.Refuse(w, r, http.StatusTooManyRequests, "")
				return
			}
			next.ServeHTTP(w, r)
		}), nil
	})
}

func (r *rig) policy(kind, spec string) {
	r.Apply(fmt.Sprintf("{apiVersion: test/v1, kind: %s, metadata: {name: p}, spec: {%s}}", kind, spec))
}

func TestStateOutlivesAnUnrelatedChangeAndGoesWithTheRoute(t *testing.T) {
	built := make(chan context.Context, 8)
	r := newRig(t, proxy.WithHandlers(counting(built), handler.Judging(badgeType)))
	r.service("web", r.pod(echo("a")))
	r.policy("Quota", "requests: 2")
	r.policy("Badge", "value: ok")
	guards := "filters: [" + refTo("Quota", "p") + ", " + refTo("Badge", "p") + "], "
	r.route(guards + toWeb)

	assert.Equal(t, map[string]int{"403": 5}, r.tally(5, "/"), "the address phase comes first, and spares the quota")
	assert.Equal(t, map[string]int{"a": 1}, r.tally(1, "/", "Badge: ok"))
	r.route(guards + "timeouts: {request: 1m}, " + toWeb)
	assert.Equal(t, map[string]int{"a": 1, "429": 2}, r.tally(3, "/", "Badge: ok"))

	first := <-built
	require.NoError(t, first.Err())
	r.policy("Quota", "requests: 1")
	assert.Error(t, first.Err(), "another version is another instance")
	assert.Equal(t, map[string]int{"a": 1, "429": 1}, r.tally(2, "/", "Badge: ok"))
	r.Delete(kinds.HTTPRoute, "default", "app")
	assert.Error(t, (<-built).Err())
	assert.Empty(t, built)
}

func TestNoRequestFailsWhileAGuardedRouteChanges(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	r := newRig(t, proxy.WithHandlers(handler.Judging(badgeType)))
	r.service("web", r.pod(echo("a")))
	r.policy("Badge", "value: ok")
	guarded := "filters: [" + refTo("Badge", "p") + "], " + toWeb
	r.route(guarded)
	var done atomic.Bool
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for !done.Load() {
				w := httptest.NewRecorder()
				r.proxy.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
				if !assert.Equal(t, http.StatusForbidden, w.Code) {
					return
				}
			}
		})
	}
	for i := range 30 {
		r.route("name: rule-" + strconv.Itoa(i) + ", " + guarded)
	}
	done.Store(true)
	clients.Wait()
}

func TestAGuardThatCannotBeAppliedRefuses(t *testing.T) {
	broken := handler.New(quotaType, func(context.Context, quota, *handler.Setup) (handler.Middleware, error) { panic("broken") })
	r := newRig(t, proxy.WithHandlers(broken))
	r.service("web", r.pod(echo("a")))
	r.policy("Quota", "requests: 9")
	r.policy("Badge", "value: ok")
	for _, filter := range []string{refTo("Quota", "p"), refTo("Badge", "p"), refTo("Badge", "missing"), refTo("Unknown", "p")} {
		r.route("filters: [{type: RequestRedirect, requestRedirect: {hostname: b.test}}, " + filter + "]")
		assert.Equal(t, map[string]int{"500": 2}, r.tally(2, "/", "Badge: ok"), filter)
	}
}

func TestHandlersSeeTheRouteAndChangeBothWays(t *testing.T) {
	edits := handler.New(badgeType, func(context.Context, badge, *handler.Setup) (handler.Middleware, error) {
		return middleware(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Path == "/closed" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			call := handler.CallOf(r)
			handler.SetHeader(r, "Seen", call.Route.Origin.Name+" "+call.Target.Name+" "+call.Request.Client.String())
			r.URL.Path += r.Header.Get("Suffix")
			w.Header().Set("Handled", "yes")
			next.ServeHTTP(w, r)
		}), nil
	})
	r := newRig(t, proxy.WithHandlers(edits))
	r.service("web", r.pod(echo("a")))
	r.policy("Badge", "value: ok")
	r.route("filters: [" + refTo("Badge", "p") + ", {type: CORS, cors: {allowOrigins: ['*']}}], " + toWeb)

	got := r.get("/a", "Suffix: /b", "Connection: Seen")
	assert.Equal(t, []string{"/a/b", "app web 127.0.0.1", "yes"}, []string{got.seen.URI, got.seen.Header.Get("Seen"), got.header.Get("Handled")})
	assert.Equal(t, http.StatusInternalServerError, r.get("/a", "Suffix: /..;/b").status)
	assert.Equal(t, "https://b.test", r.get("/closed", "Origin: https://b.test").header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, http.StatusNoContent, r.do(http.MethodOptions, "/closed", nil, "Origin: https://b.test", "Access-Control-Request-Method: PUT").status)
}

func TestSecretsReloadAndStayInTheProcess(t *testing.T) {
	login := handler.New(passwordType, func(_ context.Context, _ password, s *handler.Setup) (handler.Middleware, error) {
		return middleware(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("Password") != string(s.Secrets[0].Reveal()["word"]) {
				handler.Refuse(w, r, http.StatusUnauthorized, "")
				return
			}
			next.ServeHTTP(w, r)
		}), nil
	})
	r := newRig(t, proxy.WithHandlers(login))
	r.service("web", r.pod(echo("a")))
	r.policy("Password", "secret: login")
	r.route("filters: [" + refTo("Password", "p") + "], " + toWeb)
	assert.Equal(t, http.StatusInternalServerError, r.get("/").status, "the Secret is missing")

	for _, word := range []string{"first-word", "second-word"} {
		r.Put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "login"}, Data: map[string][]byte{"word": []byte(word)}})
		assert.Equal(t, http.StatusOK, r.get("/", "Password: "+word).status)
		assert.Equal(t, http.StatusUnauthorized, r.get("/", "Password: wrong").status)
		policy := r.Claims()[0].Filters[0].Policy
		encoded, err := json.Marshal(policy)
		require.NoError(t, err)
		shown := fmt.Sprintf("%s %v %+v %#v %s", encoded, policy, policy, policy, policy.Secrets[0].Data)
		for _, form := range []string{word, base64.StdEncoding.EncodeToString([]byte(word)), fmt.Sprintf("%d", []byte(word))} {
			assert.NotContains(t, shown, form)
		}
	}
}

func TestASinkDrainsOnALiveFeed(t *testing.T) {
	arrived, table := make(chan struct{}), memory.New()
	// The request is held until the table has changed after the stop.
	held := locatorFunc(func(ctx context.Context, _ proxy.Call) (*source.Backend, error) {
		changed := table.Changed()
		close(arrived)
		select {
		case <-changed:
			return nil, &proxy.Refusal{Status: http.StatusTeapot}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
	server, src := proxy.NewSink(table, "127.0.0.1:0", proxy.WithLocator(held)), feedtest.NewSource()
	feed, err := routefeed.New(routefeed.From(src), routefeed.To(server), routefeed.WithLogger(quiet))
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	require.NoError(t, feed.Start(ctx))
	changed := table.Changed()
	src.Send(feedtest.Events(t, feed.Watches(), "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}")...)
	<-changed
	go func() {
		<-arrived
		stop()
		assert.Eventually(t, func() bool { return !feed.Status().Ready }, feedtest.Patience, time.Millisecond)
		src.Send(source.Delete(kinds.Ingress.Kind, "default", "a"))
	}()

	res, err := newClient(t, false).Get("http://" + server.Addr().String())
	require.NoError(t, err)
	assert.Equal(t, http.StatusTeapot, read(t, res).status)
	require.NoError(t, feed.Wait())
}

type locatorFunc func(context.Context, proxy.Call) (*source.Backend, error)

func (f locatorFunc) Locate(ctx context.Context, c proxy.Call) (*source.Backend, error) {
	return f(ctx, c)
}
