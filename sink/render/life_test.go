package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/kube"
)

func TestLife(t *testing.T) {
	s := running(t)
	var want networkingv1.Ingress
	require.NoError(t, yaml.UnmarshalStrict([]byte(s.frozen()), &want))
	ing := s.ingress()
	assert.Equal(t, want.Spec, ing.Spec)
	assert.Equal(t, want.Labels, ing.Labels)
	assert.Equal(t, want.Annotations, ing.Annotations)
	assert.Equal(t, want.OwnerReferences, ing.OwnerReferences)

	t.Log("others add their own, and the Ingress does not feed back")
	ing.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: "192.0.2.1"}}
	require.NoError(t, s.cluster.Client.Update(t.Context(), ing, testcluster.Status))
	s.edit(ing, "metadata: {labels: {theirs: a}, annotations: {seen: theirs}}")
	s.Saw("theirs")
	s.Wrote()
	s.Claims("Milvus search.example.com", "Milvus vectors.example.com")
	s.Findings()

	t.Log("change")
	s.edit(s.milvus(), `spec: {components: {proxy: {port: 443, ingress: {hosts: [new.example.com], ingressClassName: null,
		labels: {team: null, tier: db}, annotations: null, tlsSecretRefs: null}}}}`)
	s.Wrote(patch)
	changed := s.ingress()
	require.Len(t, changed.Spec.Rules, 1)
	assert.Equal(t, "new.example.com", changed.Spec.Rules[0].Host)
	assert.EqualValues(t, 443, changed.Spec.Rules[0].HTTP.Paths[0].Backend.Service.Port.Number)
	assert.Nil(t, changed.Spec.IngressClassName)
	assert.Empty(t, changed.Spec.TLS)
	assert.Equal(t, map[string]string{"tier": "db", "theirs": "a"}, changed.Labels)
	assert.Equal(t, map[string]string{"seen": "theirs", markKey: changed.Annotations[markKey]}, changed.Annotations)
	assert.Equal(t, ing.Status, changed.Status)

	t.Log("drift")
	for _, drift := range []string{
		"spec: {rules: [{host: other.example.com}], defaultBackend: {service: {name: other, port: {number: 1}}}}",
		"metadata: {labels: {tier: web}}",
		"metadata: {ownerReferences: null}",
	} {
		s.edit(s.ingress(), drift)
		s.Wrote(patch)
		ing = s.ingress()
		assert.Equal(t, changed.Spec, ing.Spec, drift)
		assert.Equal(t, changed.Labels, ing.Labels, drift)
		assert.Equal(t, changed.OwnerReferences, ing.OwnerReferences, drift)
	}
	s.Claims("Milvus new.example.com")

	t.Log("break, also across a restart")
	s.editSection("{hosts: [fine.example.com, Bad_Host]}")
	s.Findings(`spec.components.proxy.ingress.hosts[1]: "Bad_Host" is no host`)
	s.Wrote()
	s.Stop()
	s.Start()
	s.Wrote()
	assert.Equal(t, changed.Spec, s.ingress().Spec)

	t.Log("mend")
	s.editSection("{hosts: [fine.example.com]}")
	s.Wrote(patch)
	s.Findings()
	assert.Equal(t, "fine.example.com", s.ingress().Spec.Rules[0].Host)

	t.Log("restart")
	s.Stop()
	s.Start()
	s.Wrote()
	s.delete(s.ingress())
	s.Wrote(post)

	t.Log("the other mode has no ingress section, and then it has")
	s.edit(s.milvus(), "spec: {mode: standalone}")
	s.Wrote(remove)
	assert.Empty(t, s.ingressNames())
	s.edit(s.milvus(), "spec: {components: {standalone: {ingress: {hosts: [alone.example.com]}}}}")
	s.Wrote(post)
	assert.Equal(t, "alone.example.com", s.ingress().Spec.Rules[0].Host)

	t.Log("delete")
	s.delete(s.milvus())
	s.Wrote(remove)
	assert.Empty(t, s.ingressNames())
	s.Claims()
}

func TestCatchesUpAfterARestart(t *testing.T) {
	s := newScene(t, kube.WithSelector("!skip"))
	for _, c := range []struct {
		name     string
		whileOff func()
		write    string
	}{
		{"section dropped", func() { s.editSection("null") }, remove},
		{"hosts emptied", func() { s.editSection("{hosts: []}") }, remove},
		{"deleted", func() { s.delete(s.milvus()) }, remove},
		{"deleted and created again", func() { s.delete(s.milvus()); s.createMilvus() }, patch},
		{"left the selector", func() { s.edit(s.milvus(), "metadata: {labels: {skip: a}}") }, remove},
	} {
		t.Log(c.name)
		s.createMilvus()
		s.cluster.ApplyIn(t, s.ns, s.frozen())
		s.Start()
		s.Wrote(patch) // the mark gets the selector's stamp
		s.Stop()
		c.whileOff()
		s.Start()
		s.Wrote(c.write)
		if c.write == patch {
			require.Len(t, s.ingress().OwnerReferences, 1)
			assert.Equal(t, s.milvus().GetUID(), s.ingress().OwnerReferences[0].UID)
			s.Stop()
			s.delete(s.ingress())
		} else {
			assert.Empty(t, s.ingressNames())
		}
		s.Stop()
	}
}

func TestLeavesAloneWhatIsNotItsOwn(t *testing.T) {
	s := newScene(t)
	s.cluster.ApplyIn(t, s.ns, s.frozen())
	s.Start()
	s.Wrote() // version 1 of the mark is its own, and equal
	s.Findings()
	s.Stop()

	for _, c := range []struct{ old, new, finding string }{
		{markKey, "example.com/note", "lacks this renderer's mark"}, // as the operator's own
		{markKey, "routefeed/render-v2.default", "lacks this renderer's mark"},
		{markKey, "routefeed/render-v1.other", "lacks this renderer's mark"},
		{`'{"parent"`, `'["parent"`, "lacks this renderer's mark"},
		{"kind: Milvus,", "kind: Other,", "belongs to Other search"},
	} {
		s.delete(s.ingress())
		s.createMilvus()
		s.editSection("{hosts: [own.example.com]}")
		s.cluster.ApplyIn(t, s.ns, strings.ReplaceAll(s.frozen(), c.old, c.new))
		s.Start()
		s.Findings(c.finding)
		s.Claims("Milvus own.example.com", "Ingress search.example.com", "Ingress vectors.example.com")
		s.editSection("null")
		s.Findings()
		s.Wrote()
		s.Stop()
	}

	s.createMilvus()
	s.Start()
	s.delete(s.ingress())
	s.Wrote(post)
	s.Findings()
}

func TestNeverActsOnTheFeedsWordAlone(t *testing.T) {
	s := newScene(t)
	old := s.milvus()
	unstructured.RemoveNestedField(old.Object, "spec", "components")
	s.editSection("{hosts: [search.example.com]}")
	s.cluster.ApplyIn(t, s.ns, s.frozen())
	ingress := source.Put(kinds.Ingress.Kind, s.ingress())

	t.Log("the source lacks the Milvus, or has an earlier state of it")
	for _, events := range [][]source.Event{{ingress}, {ingress, source.Put(custom.MilvusResource.Kind, old)}} {
		s.StartFrom(feedtest.NewSource(events...))
		s.Wrote()
		s.Stop()
	}

	t.Log("the server no longer serves the version, so the kind seems empty")
	s.kind.Versions = []string{"v9"}
	s.StartFrom(feedtest.NewSource(ingress))
	writertest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, s.Status("render").Error, "get Milvus") })
	assert.Empty(t, s.Writes())
	s.Stop()
	s.kind = custom.MilvusResource

	t.Log("the source lacks an Ingress of others")
	s.edit(s.ingress(), "metadata: {annotations: null}")
	milvus := source.Put(custom.MilvusResource.Kind, s.milvus())
	s.StartFrom(feedtest.NewSource(milvus))
	s.Findings("refused: ")
	s.Wrote()
	s.Stop()

	t.Log("the source still has a deleted Milvus")
	s.delete(s.milvus())
	s.delete(s.ingress())
	s.StartFrom(feedtest.NewSource(milvus))
	s.Wrote()
}

func TestKeepsItsIngressesWithoutAWorkingAdapter(t *testing.T) {
	s := running(t)
	s.Stop()
	s.adapter = nil
	s.Start()
	s.Findings("the feed has no adapter for Milvus.milvus.io")
	s.Wrote()
	s.Stop()

	s.adapter = custom.New(custom.MilvusResource, func(*unstructured.Unstructured) (*custom.Spec, error) { panic("broken") })
	s.Start()
	s.Findings("plugin-failed")
	s.Wrote()
	s.delete(s.milvus())
	s.Wrote(remove)
}

func TestFollowsANewName(t *testing.T) {
	s := running(t)
	s.Stop()
	var err error
	s.adapter, err = custom.FromPaths(custom.MilvusResource, custom.Paths{
		Name: "{.metadata.labels.ingress} ?? renamed", Rules: []custom.RulePaths{{Service: "db", Port: "grpc"}},
	})
	require.NoError(t, err)
	s.Start()
	s.Wrote(post, remove)
	assert.Equal(t, []string{"renamed"}, s.ingressNames())

	t.Log("the old one stays while the new name is taken")
	s.cluster.ApplyIn(t, s.ns, "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: taken, annotations: {seen: taken}}, spec: {rules: [{host: a.test}]}}")
	s.Saw("taken")
	s.edit(s.milvus(), "metadata: {labels: {ingress: taken}}")
	s.Findings("the Ingress taken lacks")
	s.Wrote()
}

func TestHonoursOrphaning(t *testing.T) {
	s := running(t)
	s.delete(s.milvus(), testcluster.Param("propagationPolicy", "Orphan"))
	s.Claims()
	s.Wrote()

	// What the garbage collector does next.
	s.edit(s.ingress(), "metadata: {ownerReferences: null}")
	s.edit(s.milvus(), "metadata: {finalizers: null}")
	s.Claims("Ingress search.example.com", "Ingress vectors.example.com")
	s.Wrote()

	s.createMilvus()
	s.Wrote(patch)
	s.Claims("Milvus search.example.com", "Milvus vectors.example.com")
}

func TestWaitsForATerminatingIngress(t *testing.T) {
	s := running(t)
	s.edit(s.ingress(), "metadata: {finalizers: [example.com/hold]}")
	s.delete(s.ingress())
	s.edit(s.ingress(), "metadata: {annotations: {seen: terminating}}")
	s.Saw("terminating")
	s.Wrote()
	s.edit(s.ingress(), "metadata: {finalizers: null}")
	s.Wrote(post)
}

func TestKeepsTheDefaultClassThatTheServerFillsIn(t *testing.T) {
	s := newScene(t)
	s.editSection("{ingressClassName: null}")
	s.Start()
	s.Wrote(post)
	s.edit(s.ingress(), "{metadata: {annotations: {seen: class}}, spec: {ingressClassName: usual}}")
	s.Saw("class")
	s.Wrote()
	s.editSection("{hosts: [new.example.com]}")
	s.Wrote(patch)
	assert.Equal(t, new("usual"), s.ingress().Spec.IngressClassName)
}

func TestReportsTheServersRefusal(t *testing.T) {
	s := newScene(t)
	s.editSection("{annotations: {kubernetes.io/ingress.class: other}}")
	s.Start()
	s.Findings("must match `ingressClassName`")
	s.Wrote(post)
	s.editSection("{annotations: null}")
	s.Wrote(post)
	s.Findings()
}

func TestWritesOnlyAsTheLeader(t *testing.T) {
	s, follower := newScene(t), make(writertest.Follower)
	s.StartFrom(feedtest.NewSource(source.Put(custom.MilvusResource.Kind, s.milvus())), routefeed.WithElector(follower))
	s.Claims("Milvus search.example.com", "Milvus vectors.example.com")
	assert.False(t, s.Status("render").Active)
	assert.Empty(t, s.Writes())
	close(follower)
	s.Wrote(post)
}
