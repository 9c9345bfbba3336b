package engine_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// ingress returns an Ingress that sends each host to a Service. Names that sort
// first win their conflicts.
func ingress(name, service string, hosts ...string) *networkingv1.Ingress {
	ing := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	for _, host := range hosts {
		ing.Spec.Rules = append(ing.Spec.Rules, networkingv1.IngressRule{Host: host, IngressRuleValue: networkingv1.IngressRuleValue{
			HTTP: &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
				Path: "/", PathType: new(networkingv1.PathTypePrefix),
				Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Number: 80}}},
			}}},
		}})
	}
	return ing
}

func putIngress(name, service string, hosts ...string) source.Event {
	return source.Put(kinds.Ingress.Kind, ingress(name, service, hosts...))
}

func configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string]string{"value": value}}
}

// noServices spares the tests a Service for every route.
var noServices = routefeed.Without("endpoints")

func eventually(t *testing.T, condition func() bool, what string) {
	t.Helper()
	require.Eventually(t, condition, feedtest.Patience, time.Millisecond, what)
}

type sourceFunc func(context.Context, *source.Stream) error

func (f sourceFunc) Run(ctx context.Context, s *source.Stream) error { return f(ctx, s) }

// A probe is a recorder whose behaviour a test can change.
type probe struct {
	*feedtest.Recorder
	mu      sync.Mutex
	before  func(context.Context, *sink.Batch) error
	batches []sink.Batch
}

func newProbe(needs sink.Needs) *probe {
	needs.Backoff = func(int) time.Duration { return time.Millisecond }
	return &probe{Recorder: feedtest.NewRecorder(needs)}
}

// behave has f run before each batch is recorded. An error skips the recording.
func (p *probe) behave(f func(context.Context, *sink.Batch) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.before = f
}

func (p *probe) Apply(ctx context.Context, b *sink.Batch) error {
	p.mu.Lock()
	before := p.before
	p.batches = append(p.batches, *b)
	p.mu.Unlock()
	if before != nil {
		if err := before(ctx, b); err != nil {
			return err
		}
	}
	return p.Recorder.Apply(ctx, b)
}

func (p *probe) seen() []sink.Batch {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.batches)
}

// routes lists what the probe has, as "host=service" in order.
func (p *probe) routes() string {
	var routes []string
	for _, route := range feedtest.Items[*source.IngressValues](p.Recorder) {
		routes = append(routes, route.Host+"="+route.Targets[0].Name)
	}
	return strings.Join(routes, " ")
}

func (p *probe) await(t *testing.T, routes string) {
	t.Helper()
	eventually(t, func() bool { return p.routes() == routes }, routes)
}

func failHost(host string, err error) func(context.Context, *sink.Batch) error {
	return func(_ context.Context, b *sink.Batch) error {
		for change := range b.Routes() {
			if strings.Contains(change.Key.ID, host) {
				b.Fail(change.Key, err)
			}
		}
		return nil
	}
}

func sinkStatus(feed *routefeed.Feed, name string) sink.SinkStatus {
	sinks := feed.Status().Sinks
	return sinks[slices.IndexFunc(sinks, func(s sink.SinkStatus) bool { return s.Name == name })]
}

func codes(findings []source.Finding) (list []string) {
	for _, f := range findings {
		list = append(list, string(f.Code)+" "+f.Origin.Name)
	}
	return list
}
