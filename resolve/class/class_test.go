package class_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/class"
	st "github.com/routefeed/routefeed/resolve/internal/scenetest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const isDefault = ", annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}"

func ingressClass(id, controller string) string {
	return st.Object("IngressClass", id, "spec: {controller: example.com/"+controller+"}")
}

// web returns an Ingress with a class in its field and in its annotation, where these are set.
func web(field, annotation string) string {
	id := "shop/web"
	if annotation != "" {
		id += ", annotations: {kubernetes.io/ingress.class: " + annotation + "}"
	}
	if field != "" {
		field = "ingressClassName: " + field
	}
	return st.Ingress(id, "a.test", "number: 80", field)
}

func start(t *testing.T, opts ...class.Option) *feedtest.Feed {
	return feedtest.Start(t, routefeed.Without("endpoints"), routefeed.Resolve(class.New(opts...)))
}

func TestClassOfAnIngress(t *testing.T) {
	const (
		annotation = "metadata.annotations[kubernetes.io/ingress.class]"
		field      = "spec.ingressClassName"
	)
	known := ingressClass("inner", "in") + ingressClass("outer", "out")
	old := ingressClass(st.Created("a-old"+isDefault, 2020), "in")
	byController := []class.Option{class.WithControllers("example.com/in")}
	for name, test := range map[string]struct {
		opts              []class.Option
		objects           string
		assume            bool
		attached, finding string
	}{
		"the field":                       {objects: known + web("inner", ""), attached: "web a.test inner"},
		"the annotation":                  {objects: known + web("", "outer"), attached: "web a.test outer"},
		"the annotation needs no object":  {objects: web("", "legacy"), attached: "web a.test legacy"},
		"both agree":                      {objects: known + web("inner", "inner"), attached: "web a.test inner"},
		"the field beats the annotation":  {objects: known + web("inner", "outer"), attached: "web a.test inner", finding: "warning ambiguous " + annotation},
		"no class":                        {objects: known + web("", ""), attached: "web a.test"},
		"a missing class":                 {objects: known + web("typo", ""), finding: "error not-attached " + field},
		"an assumed class":                {objects: web("typo", ""), assume: true, attached: "web a.test typo", finding: "note assumed " + field},
		"the default":                     {objects: known + old + web("", ""), attached: "web a.test a-old"},
		"the annotation beats a default":  {objects: old + web("", "legacy"), attached: "web a.test legacy"},
		"the newest default":              {objects: old + ingressClass(st.Created("new"+isDefault, 2021), "in") + web("", ""), attached: "web a.test new"},
		"an undated default is newest":    {objects: old + ingressClass("new"+isDefault, "in") + web("", ""), attached: "web a.test new"},
		"defaults of one age go by name":  {objects: ingressClass("b"+isDefault, "in") + ingressClass("a"+isDefault, "in") + web("", ""), attached: "web a.test a"},
		"a listed class needs no object":  {opts: []class.Option{class.WithClasses("mine")}, objects: web("mine", ""), attached: "web a.test mine"},
		"a class that is not listed":      {opts: []class.Option{class.WithClasses("mine")}, objects: known + web("inner", ""), finding: "note not-attached " + field},
		"another's class may be missing":  {opts: []class.Option{class.WithClasses("mine")}, objects: web("typo", ""), finding: "note not-attached " + field},
		"no class is not listed":          {opts: []class.Option{class.WithClasses("mine")}, objects: web("", ""), finding: "note not-attached " + field},
		"no class is listed":              {opts: []class.Option{class.WithClasses("")}, objects: web("", ""), attached: "web a.test"},
		"our controller":                  {opts: byController, objects: known + web("inner", ""), attached: "web a.test inner"},
		"our controller by annotation":    {opts: byController, objects: known + web("", "inner"), attached: "web a.test inner"},
		"our controller by default":       {opts: byController, objects: old + web("", ""), attached: "web a.test a-old"},
		"another controller":              {opts: byController, objects: known + web("outer", ""), finding: "note not-attached " + field},
		"an annotation has no controller": {opts: byController, objects: known + web("", "legacy"), finding: "note not-attached " + annotation},
		"either filter suffices":          {opts: append(byController, class.WithClasses("outer")), objects: known + web("outer", ""), attached: "web a.test outer"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, test.opts...)
			f.Assume(kinds.IngressClass, test.assume)
			f.Apply(test.objects)
			assert.Equal(t, st.Lines("", test.attached), st.Attached(f))
			assert.Equal(t, st.Lines("web: ", test.finding), st.Findings(f))
			assert.Equal(t, test.attached != "", f.Match("http://a.test/") != nil)
		})
	}
}

func TestClassChangesReachOnlyItsIngresses(t *testing.T) {
	f := start(t, class.WithControllers("example.com/in"))
	f.Apply(web("inner", "") + ingressClass("outer", "in") + st.Ingress("shop/other", "b.test", "number: 80", "ingressClassName: outer") +
		st.Ingress("shop/plain", "c.test", "number: 80"))
	assert.Equal(t, []string{"other b.test outer"}, st.Attached(f))

	assert.Equal(t, 2, st.Runs(f, ingressClass("inner", "in")), "the class and web")
	assert.Equal(t, &source.Entry{Class: "inner", Controller: "example.com/in"}, f.Match("http://a.test/").Entry)
	assert.Equal(t, 2, st.Runs(f, ingressClass("inner"+isDefault, "in")), "the class and plain")
	assert.Equal(t, []string{"other b.test outer", "plain c.test inner", "web a.test inner"}, st.Attached(f))

	f.Delete(kinds.IngressClass, "", "inner")
	assert.Equal(t, []string{"other b.test outer"}, st.Attached(f))
}

func TestClassesDoNotConflict(t *testing.T) {
	f := start(t)
	f.Apply(web("", "inner") + st.Ingress("shop/other, annotations: {kubernetes.io/ingress.class: outer}", "a.test", "number: 80"))
	assert.Empty(t, st.Findings(f))
	f.Apply(web("", "outer"))
	assert.Equal(t, []string{"web: warning conflict spec.rules[0].http.paths[0] Conflicted"}, st.Findings(f))
}

func TestSelectedClassesAreEntries(t *testing.T) {
	entries := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{source.EntryItem}})
	f := feedtest.Start(t, routefeed.Resolve(class.New(class.WithClasses("inner"))), routefeed.To(entries))
	f.Apply(ingressClass("inner", "in") + ingressClass("outer", "out"))
	assert.Equal(t, []*source.Entry{{Class: "inner", Controller: "example.com/in"}}, feedtest.Items[*source.Entry](entries))
}

func TestAnotherControllersIngressIsNotChecked(t *testing.T) {
	f := feedtest.Start(t, routefeed.Resolve(class.New(class.WithClasses("mine"))))
	f.Apply(web("theirs", ""))
	assert.Equal(t, []string{"web: note not-attached spec.ingressClassName"}, st.Findings(f), "its Service is missing too")
}
