// Package labeler labels Namespaces. A mapping object in a namespace names a
// cluster-wide resource, and a value of that resource becomes the Namespace's
// label, until the last mapping goes.
//
// Of several mappings the oldest that has a value wins, and then the first by
// name. A label that somebody else has set is never changed or removed.
package labeler

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/hashicorp/go-multierror"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/internal/pick"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A Rule says which objects give a Namespace which label. Its expressions are
// those of package source/custom, such as "{.spec.accessLabel}".
type Rule struct {
	// Mapping is a namespaced kind, and Resource a cluster-scoped one.
	Mapping, Resource source.Resource
	// Reference gives the name of a mapping's resource. The default is the
	// mapping's own name.
	Reference string
	// Label is the label's key.
	Label string
	// Value gives the label's value from the resource.
	Value string
}

// Kyma returns the rule by which an EnvironmentMapping gives its Namespace the
// accessLabel of the RemoteEnvironment of the same name.
func Kyma() Rule {
	return kymaRule("EnvironmentMapping", "RemoteEnvironment")
}

// KymaApplications is [Kyma] for the later releases, which call the two kinds
// ApplicationMapping and Application.
func KymaApplications() Rule { return kymaRule("ApplicationMapping", "Application") }

func kymaRule(mapping, resource string) Rule {
	named := func(kind string) source.Resource {
		return source.Resource{
			Kind: source.Kind{Group: "applicationconnector.kyma-project.io", Kind: kind}, Plural: strings.ToLower(kind) + "s", Versions: []string{"v1alpha1"},
		}
	}
	return Rule{Mapping: named(mapping), Resource: named(resource), Label: "accessLabel", Value: "{.spec.accessLabel}"}
}

// stamp stands for the rule in a mark. That of [Kyma] is empty, as are those of
// the first release. Versions do not count, since they hold the same objects.
func (r Rule) stamp() string {
	id := func(r Rule) string {
		return source.JoinID(r.Mapping.Kind.Group, r.Mapping.Plural, r.Resource.Kind.Group, r.Resource.Plural, cmp.Or(r.Reference, ownName), r.Value)
	}
	if id(r) == id(Kyma()) {
		return ""
	}
	return source.Scope{Input: id(r)}.Digest()
}

const ownName = "{.metadata.name}"

// An Option configures a [Labeler].
type Option func(*Labeler)

// WithOwner sets the name in the labeler's mark in place of "default": a DNS
// label of up to 40 characters. Each labeler of a cluster needs its own.
func WithOwner(owner string) Option { return func(l *Labeler) { l.owner = owner } }

// WithTakeOver also changes and removes the labels that were set under another
// rule. By default they stay, with a finding, since the new rule may be a slip.
func WithTakeOver() Option { return func(l *Labeler) { l.takeOver = true } }

// WithSource names the source that reads the cluster, in a feed that has several
// clusters. Objects from files never label anything.
func WithSource(name string) Option { return func(l *Labeler) { l.scope.Source = name } }

// WithNamespaces confines the labeler, and the rights that it needs, to these
// namespaces. No names means all.
func WithNamespaces(names ...string) Option {
	return func(l *Labeler) { l.scope.Namespaces = append(l.scope.Namespaces, names...) }
}

// A Labeler is both a resolver and a leader-only sink. Add it to a feed as a sink.
type Labeler struct {
	owner            string
	scope            kubewrite.Scope
	rule             Rule
	stamp            string
	takeOver         bool
	reference, value pick.Expr

	client      *kubewrite.Client
	mappings    *resolve.Input[mapping]
	byNamespace *resolve.Index[mapping]
	values      *resolve.Input[reading]
	namespaces  *resolve.Input[namespace]
}

// New returns a labeler for the cluster of config. It contacts nothing. The error
// is a *multierror.Error with every mistake, each starting with its field.
func New(config *rest.Config, rule Rule, opts ...Option) (*Labeler, error) {
	rule.Mapping, rule.Resource = kubewrite.Raw(rule.Mapping), kubewrite.Raw(rule.Resource)
	rule.Resource.ClusterScoped = true
	l := &Labeler{rule: rule, stamp: rule.stamp(), client: kubewrite.New(config, "routefeed-labeler")}
	for _, opt := range opts {
		opt(l)
	}
	var errs *multierror.Error
	check := func(field string, err error) {
		if err != nil {
			errs = multierror.Append(errs, fmt.Errorf("%s: %w", field, err))
		}
	}
	l.owner = cmp.Or(l.owner, "default")
	check("owner", validate.Owner(l.owner))
	if problems := validation.IsQualifiedName(rule.Label); len(problems) > 0 {
		check("label", fmt.Errorf("%q: %s", rule.Label, strings.Join(problems, "; ")))
	}
	if rule.Mapping.ClusterScoped || rule.Mapping.Kind == rule.Resource.Kind {
		check("mapping", errors.New("it must be a namespaced kind, other than the resource's"))
	}
	var err error
	l.reference, err = pick.Parse(cmp.Or(rule.Reference, ownName))
	check("reference", err)
	if l.value, err = pick.Parse(rule.Value); err == nil && l.value.IsZero() {
		err = errors.New("an expression such as {.spec.accessLabel} is required")
	}
	check("value", err)
	if errs != nil {
		return nil, errs
	}
	l.mappings = resolve.NewInput(rule.Mapping, l.trimMapping)
	l.byNamespace = resolve.NewIndex(l.mappings, func(m mapping) []string { return []string{m.namespace} })
	l.values = resolve.NewInput(rule.Resource, l.trimResource)
	l.namespaces = resolve.NewInput(namespaceKind, l.trimNamespace)
	return l, nil
}

var namespaceKind = kinds.Metadata(kinds.Namespace)

// name tells apart the labelers of a feed with several owners or clusters.
func (l *Labeler) name() string { return path.Join("labeler", l.owner, l.scope.Source) }

// Needs implements [sink.Needer].
func (l *Labeler) Needs() sink.Needs {
	rights := append(l.scope.Allow(l.rule.Resource, "get"), l.scope.Allow(l.rule.Mapping, "get")...)
	patch := l.scope.Allow(namespaceKind, "patch")[0]
	if len(l.scope.Namespaces) == 0 {
		rights = append(rights, patch)
	}
	for _, patch.Name = range l.scope.Namespaces { // where "" is all
		rights = append(rights, patch)
	}
	return sink.Needs{Items: []source.ItemType{editItem}, LeaderOnly: true, Permissions: rights}
}
