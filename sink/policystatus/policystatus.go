// Package policystatus tells each ApisixUpstream how it fares, in the conditions
// ResourcesAvailable and Accepted, and in Events. It needs the resolver of package upstream in
// the same feed.
//
// A policy's settings travel with the backends of its Service, so the writer
// joins two reports: the policy's has the findings, and the Service's says what
// the sinks have done with the backends.
package policystatus

import (
	"cmp"
	"context"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An Option configures a [Writer].
type Option func(*Writer)

// WithSource names the source that reads the writer's cluster, for a feed with
// several clusters. Policies from files are always left alone.
func WithSource(name string) Option { return func(w *Writer) { w.scope.Source = name } }

// WithNamespaces confines the writer, and the rights that it needs, to these
// namespaces. No names means all.
func WithNamespaces(names ...string) Option {
	return func(w *Writer) { w.scope.Namespaces = append(w.scope.Namespaces, names...) }
}

// A Writer is a sink and a resolver for one feed. Add it with routefeed.To.
type Writer struct {
	client *kubewrite.Client
	scope  kubewrite.Scope
	pairs  map[source.Ref]*pair // by policy
}

// A pair has the reports of a policy and of its Service. Either may be nil.
type pair struct {
	policy, service *sink.Report
	// owesEvent is true if the condition may have changed without its Event.
	owesEvent bool
}

// New returns a writer for the cluster of config. It contacts nothing yet.
func New(config *rest.Config, opts ...Option) (*Writer, error) {
	w := &Writer{client: kubewrite.New(config, "routefeed-policy-status"), pairs: map[source.Ref]*pair{}}
	for _, opt := range opts {
		opt(w)
	}
	return w, nil
}

// Describe implements [resolve.Resolver].
func (w *Writer) Describe() resolve.Description {
	return resolve.Description{
		Name: path.Join("policy-status", w.scope.Source), Stage: resolve.StageFinish,
		Inputs: []resolve.Dependency{storedConditions}, Subjects: []source.Resource{upstream.Resource},
	}
}

// Resolve puts the condition that a policy has into its report, so that the
// sink hears of others' edits and need not ask the server at rest.
func (*Writer) Resolve(o *resolve.Object) error {
	if o.Is(upstream.Resource) {
		if condition, ok := storedConditions.Get(o, o.Origin.Namespace, o.Origin.Name); ok {
			storedFact.Set(&o.Facts, condition)
		}
	}
	return nil
}

// Needs implements [sink.Needer].
func (w *Writer) Needs() sink.Needs {
	return sink.Needs{
		Items: []source.ItemType{sink.ReportItem}, Deliveries: true, Remote: true, LeaderOnly: true, Resync: kubewrite.Renewal,
		Permissions: append(w.scope.AllowStatus(upstream.Resource), w.scope.AllowEvents()...),
	}
}

// Apply implements [sink.Sink].
func (w *Writer) Apply(ctx context.Context, b *sink.Batch) error {
	if b.Complete {
		clear(w.pairs)
	}
	// One change stands for each policy, whichever of its reports have changed.
	work, seen := &sink.Batch{}, map[source.Ref]bool{}
	for change, report := range sink.Items[*sink.Report](b) {
		if ref := policyOf(change.Origin); w.record(change.Origin, report) && !seen[ref] {
			work.Changes, seen[ref] = append(work.Changes, *change), true
		}
	}
	err := w.client.Apply(ctx, work, func(ctx context.Context, change *sink.Change) error {
		return w.write(ctx, w.pairs[policyOf(change.Origin)], b.Complete)
	})
	b.Failed = work.Failed
	return err
}

// policyOf returns the policy that an object is, or would have as a Service.
func policyOf(o *source.Origin) source.Ref {
	ref := o.Ref
	ref.Group, ref.Kind = upstream.Resource.Kind.Group, upstream.Resource.Kind.Kind
	return ref
}

// record keeps an object's report, which is nil in a delete. It reports whether
// that concerns a policy.
func (w *Writer) record(o *source.Origin, report *sink.Report) bool {
	isPolicy := o.GroupKind() == upstream.Resource.Kind
	if !isPolicy && o.GroupKind() != kinds.Service.Kind || !w.scope.Covers(o) {
		return false
	}
	if report != nil {
		if _, ok := upstream.Fact.Get(report.Facts); !ok {
			report = nil
		}
	}
	ref := policyOf(o)
	p := w.pairs[ref]
	if p == nil {
		p = &pair{}
	}
	if isPolicy {
		p.policy = report
	} else {
		p.service = report
	}
	if p.policy == nil && p.service == nil {
		delete(w.pairs, ref)
		return false
	}
	w.pairs[ref] = p
	return true
}

func (w *Writer) write(ctx context.Context, p *pair, renew bool) error {
	if p == nil || p.policy == nil {
		return nil
	}
	want, settled := judge(p.policy, p.service)
	stored, _ := storedFact.Get(p.policy.Facts)
	warning := want.Status != metav1.ConditionTrue
	if !settled || stored == want && !p.owesEvent && (!renew || !warning) {
		return nil
	}
	// The Event goes first. After a crash in between, the condition still
	// differs, and the client does not repeat an Event.
	eventErr := w.client.Event(ctx, p.policy.Origin, kubewrite.Event{
		Warning: warning, Reason: want.Reason, Message: want.Message, RenewAfter: kubewrite.Renewal / 2,
	})
	p.owesEvent = eventErr != nil
	_, err := w.client.Modify(ctx, upstream.Resource, p.policy.Origin, want.setOn, "status")
	return cmp.Or(err, eventErr)
}
