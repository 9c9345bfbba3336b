package activator_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/activator"
)

func TestOneWakeServesAllRequestsForATarget(t *testing.T) {
	r := newRig(t)
	r.asleep("a", "b")
	var answers []<-chan answer
	for i := range 100 {
		answers = append(answers, r.send(t.Context(), "/a", strings.NewReader(fmt.Sprint(i))))
	}
	other := r.ask("/b")
	r.awaitState(101, calls{"a": 1, "b": 1})

	r.service("a", r.pod("a"))
	for i, answered := range answers {
		assert.Equal(t, from(fmt.Sprint("a", i)), <-answered)
	}
	assert.Equal(t, from("a"), <-r.ask("/a"))
	r.awaitState(1, calls{"a": 1, "b": 1})
	r.service("b", r.pod("b"))
	assert.Equal(t, from("b"), <-other)
}

func TestAWorkloadIsWokenEachTimeItSleeps(t *testing.T) {
	r := newRig(t)
	r.asleep("a")
	pod := r.pod("a")
	for i, conditions := range []string{"ready: false", "ready: false, serving: true, terminating: true"} {
		r.endpoint("a", 0, pod, conditions)
		answered := r.ask("/a")
		r.awaitState(1, calls{"a": i + 1})
		r.service("a", pod)
		assert.Equal(t, from("a"), <-answered)
	}
}

func TestRequestsDoNotWaitForTheScalerToReturn(t *testing.T) {
	r := newRig(t)
	r.asleep("a")
	r.scaleWith(func(context.Context, activator.Workload) error {
		<-t.Context().Done()
		return nil
	})
	answered := r.ask("/a")
	r.awaitState(1, calls{"a": 1})
	r.service("a", r.pod("a"))
	assert.Equal(t, from("a"), <-answered)
}

func TestABodyLargerThanTheBufferArrivesWhole(t *testing.T) {
	r := newRig(t)
	r.asleep("a")
	body := strings.Repeat("0123456789", 100_000)
	answered := r.send(t.Context(), "/a", strings.NewReader(body))
	r.awaitState(1, calls{"a": 1})
	r.service("a", r.pod("a"))
	assert.True(t, from("a"+body) == <-answered)
}

func TestTheNumberOfHeldRequestsIsBounded(t *testing.T) {
	r := newRig(t, activator.WithMaxHeld(3, 2))
	r.asleep("a", "b", "c", "awake")
	r.service("awake", r.pod("awake"))
	full := answer{503, "too many requests are waiting for backends to start\n", "1"}

	first, second := r.ask("/a"), r.ask("/a")
	r.awaitState(2, calls{"a": 1})
	assert.Equal(t, full, <-r.ask("/a"))
	r.ask("/b")
	r.awaitState(3, calls{"a": 1, "b": 1})
	assert.Equal(t, full, <-r.ask("/c"))
	assert.Equal(t, from("awake"), <-r.ask("/awake"))

	r.service("a", r.pod("a"))
	assert.Equal(t, []answer{from("a"), from("a")}, []answer{<-first, <-second})
	r.ask("/c")
	r.awaitState(2, calls{"a": 1, "b": 1, "c": 1})
}

func TestTheWaitIsBounded(t *testing.T) {
	r := newRig(t, activator.WithMaxWait(50*time.Millisecond))
	r.asleep("a")
	tooSlow := answer{status: 504, text: "the backend did not start in time\n"}
	assert.Equal(t, tooSlow, <-r.ask("/a"))

	endless, sender := io.Pipe()
	defer sender.Close()
	assert.Equal(t, tooSlow, <-r.send(t.Context(), "/a", endless))

	cancelled := make(chan struct{}, 100)
	r.scaleWith(func(ctx context.Context, _ activator.Workload) error {
		<-ctx.Done()
		cancelled <- struct{}{}
		return ctx.Err()
	})
	require.Eventually(t, func() bool { return assert.Equal(t, tooSlow, <-r.ask("/a")) && len(cancelled) > 0 }, feedtest.Patience, time.Millisecond)
	assert.Zero(t, r.Held())
}

func TestARoutesTimeoutIncludesTheWait(t *testing.T) {
	r := newRig(t, activator.WithMaxWait(time.Hour))
	r.service("a")
	r.route("backendRefs: [{name: a, port: 80}], timeouts: {request: 20ms}")
	assert.Equal(t, 504, (<-r.ask("/")).status)
}

func TestAClientThatLeavesFreesItsPlace(t *testing.T) {
	for name, body := range map[string]io.Reader{"without a body": nil, "with a body": strings.NewReader(strings.Repeat("a", 64<<10))} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, activator.WithMaxHeld(2, 2), activator.WithMaxWait(time.Hour))
			r.asleep("a")
			ctx, leave := context.WithCancel(t.Context())
			r.send(ctx, "/a", body) // the one that starts the wake
			r.awaitState(1, calls{"a": 1})
			patient := r.ask("/a")
			r.awaitState(2, calls{"a": 1})
			leave()
			r.awaitState(1, calls{"a": 1})
			late := r.ask("/a")
			r.awaitState(2, calls{"a": 1})
			r.service("a", r.pod("a"))
			assert.Equal(t, []answer{from("a"), from("a")}, []answer{<-patient, <-late})
		})
	}
}

func TestAFailedWakeIsNotRemembered(t *testing.T) {
	r := newRig(t)
	r.asleep("a")
	failed := answer{503, "the backend could not be started\n", "1"}
	outcome := make(chan error)
	r.scaleWith(func(context.Context, activator.Workload) error { return <-outcome })
	first, second := r.ask("/a"), r.ask("/a")
	r.awaitState(2, calls{"a": 1})
	outcome <- errors.New("the quota is used up")
	assert.Equal(t, failed, <-first)
	// The second may have been counted as held a moment before it joined the wake.
	select {
	case outcome <- errors.New("it still is"):
		assert.Equal(t, failed, <-second)
	case got := <-second:
		assert.Equal(t, failed, got)
	}

	r.scaleWith(func(context.Context, activator.Workload) error { panic("a bug") })
	assert.Equal(t, failed, <-r.ask("/a"))

	woken := make(chan struct{})
	r.scaleWith(func(context.Context, activator.Workload) error {
		close(woken)
		return nil
	})
	answered := r.ask("/a")
	select {
	case <-woken:
		r.service("a", r.pod("a"))
		assert.Equal(t, from("a"), <-answered)
	case got := <-answered:
		t.Fatalf("answered without a wake: %v", got)
	}
}

func TestWhatWakesNothing(t *testing.T) {
	r := newRig(t, activator.WithProbePaths("/a/healthz"))
	r.service("a")
	r.service("zero")
	r.service("b")
	r.Apply("{apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {type: ExternalName, externalName: db.invalid}}")
	r.route(
		at("/a", "backendRefs: [{name: a, port: 80}]"),
		at("/b", "backendRefs: [{name: zero, port: 80, weight: 0}, {name: b, port: 80}]"),
		at("/zero", "backendRefs: [{name: zero, port: 80, weight: 0}]"),
		at("/ungranted", "backendRefs: [{name: a, namespace: other, port: 80}]"),
		at("/outside", "backendRefs: [{name: outside, port: 80}]"),
		at("/moved", "filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]"),
	)
	for path, status := range map[string]int{
		"/a/healthz": 503, "/a/x/../health%7A?x": 503, "/zero": 500, "/ungranted": 500, "/outside": 500, "/moved": 302, "/unknown": 404,
	} {
		assert.Equal(t, status, (<-r.ask(path)).status, path)
	}
	r.ask("/b")
	r.awaitState(1, calls{"b": 1})

	r.service("a", r.pod("a"))
	assert.Equal(t, from("a"), <-r.ask("/a/healthz"))
	r.awaitState(1, calls{"b": 1})
}

func TestNoActivatorCountsAsAnEndpoint(t *testing.T) {
	pods := newRig(t)
	named, replica := pods.pod("named"), pods.pod("replica")
	r := newRig(t, activator.WithOwnAddresses(named), activator.WithOwnService("default", "activators", 80))
	r.asleep("a")
	r.service("activators", replica)
	r.service("a", r.address, named, replica)

	answered := r.ask("/a")
	r.awaitState(1, calls{"a": 1})
	r.endpoint("a", 3, r.pod("a"), "ready: true")
	assert.Equal(t, from("a"), <-answered)
	for range 8 {
		assert.Equal(t, from("a"), <-r.ask("/a"))
	}
}

func TestAMirrorIsNeitherWokenNorLoopedBack(t *testing.T) {
	r := newRig(t, activator.WithPick(activator.Primary))
	var originals atomic.Int32
	r.service("a", r.podOf(func(http.ResponseWriter, *http.Request) { originals.Add(1) }))
	r.service("b")
	r.service("shadow", r.address)
	r.route(`backendRefs: [{name: a, port: 80}, {name: b, port: 80}],
 filters: [{type: RequestMirror, requestMirror: {backendRef: {name: shadow, port: 80}}}]`)
	for range 20 {
		assert.Equal(t, from(""), <-r.ask("/early"))
	}

	copies := make(chan string, 1)
	r.service("shadow", r.podOf(func(_ http.ResponseWriter, req *http.Request) { copies <- req.URL.Path }))
	assert.Equal(t, from(""), <-r.ask("/late"))
	assert.Equal(t, "/late", <-copies)
	assert.EqualValues(t, 21, originals.Load())
	r.awaitState(0, calls{})
}

func TestAServiceThatDoesNotExistYetIsWaitedFor(t *testing.T) {
	for _, port := range []string{"number: 80", "name: web"} {
		r := newRig(t)
		r.Apply("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: a, port: {" + port + "}}}}}")
		answered := r.ask("/")
		r.awaitState(1, calls{"a": 1})
		r.service("a", r.pod("a"))
		assert.Equal(t, from("a"), <-answered, port)
	}
}

const canaryPair = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, labels: {function: old, canary: new}},
 spec: {defaultBackend: {service: {name: unused, port: {number: 1}}}}}`

func TestACanaryPairWakesBothAndPicks(t *testing.T) {
	template := activator.Template{Service: "svc-{name}", Port: 80, Workload: "{name}-deployment"}
	for pick, want := range map[activator.Pick]map[string]bool{
		activator.ByWeight: {"old": true, "new": true}, activator.Primary: {"old": true}, activator.Canary: {"new": true},
	} {
		r := newRig(t, activator.WithMapper(template.Map), activator.WithPick(pick))
		r.Apply(canaryPair)
		answers := []<-chan answer{r.ask("/")}
		both := calls{"old-deployment": 1, "new-deployment": 1}
		r.awaitState(1, both)
		for range 39 {
			answers = append(answers, r.ask("/"))
		}
		r.awaitState(40, both)
		r.service("svc-old", r.pod("old"))
		r.service("svc-new", r.pod("new"))
		got := map[string]bool{}
		for _, answered := range answers {
			got[(<-answered).text] = true
		}
		assert.Equal(t, want, got, pick)
	}
}

func TestARequestWaitsOnlyForItsOwnHalfOfAPair(t *testing.T) {
	r := newRig(t, activator.WithMapper(activator.Template{Port: 80}.Map), activator.WithPick(activator.Primary))
	r.Apply(canaryPair)
	r.scaleWith(func(_ context.Context, w activator.Workload) error {
		return map[string]error{"new": errors.New("it is broken")}[w.Name]
	})
	answered := r.ask("/")
	r.awaitState(1, calls{"old": 1, "new": 1})
	r.service("old", r.pod("old"))
	assert.Equal(t, from("old"), <-answered)
}

func TestAPickNeverChoosesATargetOfWeightZero(t *testing.T) {
	r := newRig(t, activator.WithPick(activator.Canary))
	r.service("old", r.pod("old"))
	r.service("new", r.pod("new"))
	r.route("backendRefs: [{name: old, port: 80}, {name: new, port: 80, weight: 0}]")
	assert.Equal(t, from("old"), <-r.ask("/"))
}

func TestANameWithoutAMappingIsAnInvalidTarget(t *testing.T) {
	r := newRig(t)
	r.Apply(canaryPair)
	assert.Equal(t, 500, (<-r.ask("/")).status)
	r.awaitState(0, calls{})
}
