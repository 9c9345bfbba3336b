package engine_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	ingressadapter "github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/kinds"
)

var values = resolve.NewInput(kinds.ConfigMap, func(c *corev1.ConfigMap) (string, bool) { return c.Data["value"], true })

// retarget returns a resolver that names each target after what read returns.
func retarget(read func(*resolve.Object) (string, error), inputs ...resolve.Dependency) routefeed.Option {
	return routefeed.Resolve(resolve.New(resolve.Description{Name: "retarget", Inputs: inputs}, func(o *resolve.Object) error {
		for target := range o.Targets() {
			name, err := read(o)
			if err != nil {
				return err
			}
			target.Name = name
		}
		return nil
	}))
}

// runs returns how many objects the resolvers run on because of change.
func runs(f *feedtest.Feed, change func()) uint64 {
	before := f.Feed.Status().Resolved
	change()
	return f.Feed.Status().Resolved - before
}

func TestReadsSubscribe(t *testing.T) {
	f := feedtest.Start(t, noServices, retarget(func(o *resolve.Object) (string, error) {
		value, ok := values.Get(o, "default", o.Origin.Name)
		return fmt.Sprint(value, ok), nil
	}, values))
	f.Put(ingress("a", "web", "a.test"), ingress("b", "web", "b.test"))
	target := func() string { return f.Match("http://a.test/").Targets[0].Name }
	assert.Equal(t, "false", target())

	assert.EqualValues(t, 1, runs(f, func() { f.Put(configMap("a", "x")) }), "a miss subscribes")
	assert.Equal(t, "xtrue", target())
	untrimmed := configMap("a", "x")
	untrimmed.Data["other"] = "y"
	assert.Zero(t, runs(f, func() { f.Put(untrimmed, configMap("unread", "x")) }))
	untrimmed.DeletionTimestamp = new(metav1.Now())
	assert.EqualValues(t, 1, runs(f, func() { f.Put(untrimmed) }))
	assert.Equal(t, "false", target())

	f.Delete(kinds.Ingress, "default", "a")
	assert.Zero(t, runs(f, func() { f.Put(configMap("a", "z")) }), "a deleted object reads nothing")
}

func TestIndex(t *testing.T) {
	byInitial := resolve.NewIndex(values, func(v string) []string { return []string{v[:1]} })
	f := feedtest.Start(t, noServices, retarget(func(o *resolve.Object) (string, error) {
		if o.Origin.Name == "has" {
			return fmt.Sprint(byInitial.Has(o, "x")), nil
		}
		return fmt.Sprint(byInitial.List(o, "x")), nil
	}, byInitial))
	f.Put(ingress("has", "web", "has.test"), ingress("list", "web", "list.test"))
	answers := func() string {
		return f.Match("http://has.test/").Targets[0].Name + f.Match("http://list.test/").Targets[0].Name
	}
	assert.EqualValues(t, 2, runs(f, func() { f.Put(configMap("2", "x2")) }))
	assert.EqualValues(t, 1, runs(f, func() { f.Put(configMap("1", "x1")) }))
	assert.Equal(t, "true[x1 x2]", answers())
	f.Put(configMap("1", "y"), configMap("2", "y"))
	assert.Equal(t, "false[]", answers())

	f.Put(configMap("1", "")) // the key function panics
	assert.ElementsMatch(t, []string{"plugin-failed has", "plugin-failed list"}, codes(f.Findings()))
	f.Put(configMap("1", "x"))
	assert.Equal(t, "true[x]", answers())
	assert.Empty(t, f.Findings())
}

func TestReadsStayWithinTheSource(t *testing.T) {
	other := feedtest.NewSource(source.Put(kinds.ConfigMap.Kind, configMap("a", "foreign")))
	f := feedtest.Start(t, noServices, routefeed.From(other), retarget(func(o *resolve.Object) (string, error) {
		value, _ := values.Get(o, "default", "a")
		return "got " + value, nil
	}, values))
	f.Put(ingress("a", "web", "a.test"))
	assert.Equal(t, "got ", f.Match("http://a.test/").Targets[0].Name)
}

func TestUpdatesThatChangeNothingDoNoWork(t *testing.T) {
	f := feedtest.Start(t, noServices)
	ing := ingress("a", "web", "a.test")
	f.Put(ing)
	ing.ResourceVersion, ing.Finalizers = "2", []string{"example.com/x"}
	ing.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: "{}"}
	ing.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: "192.0.2.1"}}
	assert.Zero(t, runs(f, func() { f.Put(ing) }))
}

func TestFailingPluginKeepsItsClaimsClosed(t *testing.T) {
	fail := func(service string) (string, error) {
		switch service {
		case "panics":
			panic("oops")
		case "errs":
			return "", errors.New("no")
		}
		return service, nil
	}
	for name, plugin := range map[string]routefeed.Option{
		"resolver": retarget(func(o *resolve.Object) (string, error) { return fail(o.Routes[0].Targets[0].Name) }),
		"adapter": routefeed.Adapt(ingressadapter.New(ingressadapter.WithTargets(func(ing *networkingv1.Ingress) ([]string, error) {
			name, err := fail(ing.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Name)
			return []string{name}, err
		}))),
	} {
		for _, how := range []string{"panics", "errs"} {
			t.Run(name+" "+how, func(t *testing.T) {
				f := feedtest.Start(t, noServices, plugin)
				f.Put(ingress("a", "web", "lost.test"), ingress("b", "web", "held.test", "lost.test"), ingress("c", "rival", "held.test"))
				f.Put(ingress("b", how, "held.test", "lost.test", "new.test"))
				held := f.Match("http://held.test/")
				assert.Equal(t, "b", held.Origin.Name)
				assert.Equal(t, source.CodePluginFailed, held.Targets[0].Invalid.Code)
				assert.Contains(t, codes(f.Findings()), "plugin-failed b")
				f.Delete(kinds.Ingress, "default", "a")
				for _, url := range []string{"http://lost.test/", "http://new.test/"} {
					assert.Equal(t, source.CodePluginFailed, f.Match(url).Targets[0].Invalid.Code)
				}

				f.Put(ingress("b", "mended", "held.test"))
				assert.Equal(t, []string{"mended"}, f.Match("http://held.test/").TargetNames())
				assert.Equal(t, []string{"conflict c"}, codes(f.Findings()))
			})
		}
	}
}

func TestAFailingPluginClosesTheSameRoutesAfterARestart(t *testing.T) {
	targetOf := func(object string) string {
		if object == "admin" {
			panic("oops")
		}
		return "web"
	}
	for name, plugin := range map[string]routefeed.Option{
		"resolver": retarget(func(o *resolve.Object) (string, error) { return targetOf(o.Origin.Name), nil }),
		"adapter": routefeed.Adapt(ingressadapter.New(ingressadapter.WithTargets(func(ing *networkingv1.Ingress) ([]string, error) {
			return []string{targetOf(ing.Name)}, nil
		}))),
	} {
		f := feedtest.Start(t, noServices, plugin)
		f.Put(ingress("admin", "web", "admin.example.test"), ingress("rest", "web", "*.example.test"))
		route := f.Match("http://admin.example.test/")
		assert.Equal(t, "admin", route.Origin.Name, name)
		assert.Empty(t, route.TargetNames(), name)
	}
}

func TestARefusedUpdateLeavesTheLastGoodObject(t *testing.T) {
	f := feedtest.Start(t, noServices)
	update := func(ev source.Event) {
		ev.Refusable = true
		f.Send(ev)
	}
	unreadable := source.Unreadable(kinds.Ingress.Kind, "default", "a", source.Finding{Code: source.CodeInvalid, Message: "no number"})
	update(unreadable)
	update(source.Put(kinds.Ingress.Kind, ingress("a", "one", "a.test", "not a host")))
	update(source.Put(kinds.Ingress.Kind, ingress("a", "two", "not a host", "a.test")))
	require.Equal(t, []string{"two"}, f.Match("http://a.test/").TargetNames(), "an old fault refuses nothing")

	for _, bad := range []source.Event{unreadable, source.Put(kinds.Ingress.Kind, ingress("a", "six", "a test"))} {
		update(bad)
		assert.Equal(t, []string{"two"}, f.Match("http://a.test/").TargetNames())
		require.Len(t, f.Findings(), 2)
		assert.Contains(t, f.Feed.Status().Sources[0].Error, "refused")
	}
	update(source.Put(kinds.Ingress.Kind, ingress("a", "ten", "a.test")))
	assert.Equal(t, []string{"ten"}, f.Match("http://a.test/").TargetNames())
	assert.Empty(t, f.Findings())
	assert.Empty(t, f.Feed.Status().Sources[0].Error)
}

func TestUndeclaredInputIsAFinding(t *testing.T) {
	f := feedtest.Start(t, noServices, retarget(func(o *resolve.Object) (string, error) {
		value, _ := values.Get(o, "", "")
		return value, nil
	}))
	f.Put(ingress("a", "web", "a.test"))
	require.Len(t, f.Findings(), 1)
	assert.Contains(t, f.Findings()[0].Message, "resolver retarget failed: panic: an input of ConfigMap is read, but missing from Description.Inputs")
}

func TestObjectsThatNeverSettleFail(t *testing.T) {
	targets := resolve.NewResolvedInput(kinds.Ingress, func(d *source.Draft) (string, bool) { return d.Routes[0].Targets[0].Name, true })
	f := feedtest.Start(t, noServices, retarget(func(o *resolve.Object) (string, error) {
		own, _ := targets.Get(o, "default", "loop")
		return own + "x", nil
	}, targets))
	f.Put(ingress("loop", "web", "a.test"))
	assert.Equal(t, []string{"plugin-failed loop"}, codes(f.Findings()))
}

func TestOneKindInSeveralForms(t *testing.T) {
	asUnstructured := kinds.ConfigMap
	asUnstructured.Object, asUnstructured.List = nil, nil
	raw := resolve.NewInput(asUnstructured, func(u *unstructured.Unstructured) (any, bool) { return u.Object["data"], true })
	names := resolve.NewInput(kinds.Metadata(kinds.ConfigMap), func(m *metav1.PartialObjectMetadata) (string, bool) { return m.Name, true })
	f := feedtest.Start(t, noServices, retarget(func(o *resolve.Object) (string, error) {
		a, _ := names.Get(o, "default", "c")
		b, _ := values.Get(o, "default", "c")
		c, _ := raw.Get(o, "default", "c")
		return fmt.Sprintf("%v %v %v", a, b, c), nil
	}, names, values, raw))
	f.Put(ingress("a", "web", "a.test"), configMap("c", "x"))
	assert.Equal(t, "c x map[value:x]", f.Match("http://a.test/").Targets[0].Name)
}

func TestInactiveObjectsReachOnlyThoseWhoAsk(t *testing.T) {
	f := feedtest.Start(t, noServices, routefeed.Resolve(resolve.New(
		resolve.Description{Name: "watcher", Subjects: []source.Resource{kinds.Inactive(kinds.Ingress)}},
		func(*resolve.Object) error { return nil })))
	ev := putIngress("a", "web", "a.test")
	f.Send(ev)
	require.NotNil(t, f.Match("http://a.test/"))
	ev.Unselected = true
	f.Send(ev)
	assert.Nil(t, f.Match("http://a.test/"))
	assert.True(t, f.Report(kinds.Ingress, "default", "a").Inactive)
}
