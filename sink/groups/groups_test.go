package groups_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/groups"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func member(name, group, order string) string {
	return fmt.Sprintf(`
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: %s
  annotations: {alb.ingress.kubernetes.io/group.name: %s, alb.ingress.kubernetes.io/group.order: %q}
spec:
  rules:
    - http:
        paths:
          - {path: /%[1]s, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /%[1]s/api, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
`, name, group, order)
}

func start(t *testing.T, apply func(*groups.Batch), opts ...groups.Option) *feedtest.Feed {
	return feedtest.Start(t, routefeed.Without("endpoints"), routefeed.Resolve(group.New()),
		routefeed.To(groups.New(func(_ context.Context, b *groups.Batch) error { apply(b); return nil }, opts...)))
}

func describe(b *groups.Batch) (text string) {
	for _, g := range b.Groups {
		text += g.Name + ":"
		for _, origin := range g.Members() {
			text += " " + origin.Name
		}
		text += ";"
	}
	return text
}

func TestAChangeBringsItsWholeGroups(t *testing.T) {
	batches := make(chan string, 10)
	f := start(t, func(b *groups.Batch) { batches <- describe(b) })
	assert.Empty(t, <-batches, "the complete batch")
	for _, step := range [][2]string{
		{member("a", "g", "2") + member("b", "g", "1"), "g: b a;"},
		{member("c", "h", "0"), "h: c;"},
		{member("b", "g", "3"), "g: a b;"},
		{member("b", "h", "3"), "h: c b;g: a;"},
		{member("a", "h", "1"), "h: c a b;g:;"},
	} {
		f.Apply(step[0])
		require.Len(t, batches, 1)
		assert.Equal(t, step[1], <-batches)
	}
	f.Send(source.Relay(&source.Origin{Ref: source.Ref{Kind: "Other", Name: "x"}}, &source.IngressValues{Path: "/"}))
	require.NotNil(t, f.Match("http://any/"))
	assert.Empty(t, batches, "a route outside any group")
}

func TestAFailedGroupAloneIsSentAgain(t *testing.T) {
	batches, failures := make(chan string, 10), 1
	f := start(t, func(b *groups.Batch) {
		for _, g := range b.Groups {
			if g.Name == "g" && len(g.Routes) == 0 && failures > 0 {
				failures--
				g.Fail(errors.New("busy"))
			}
		}
		batches <- describe(b)
	})
	f.Apply(member("a", "g", "0"))
	f.Apply(member("a", "h", "0"))
	for _, want := range []string{"", "g: a;", "h: a;g:;", "g:;"} {
		assert.Equal(t, want, <-batches)
	}
}

func TestARefusalEndsWhenTheGroupIsTaken(t *testing.T) {
	f := start(t, func(b *groups.Batch) {
		for _, g := range b.Groups {
			if len(g.Members()) > 1 {
				g.Fail(sink.Permanent(errors.New("too many rules")))
			}
		}
	})
	f.Apply(member("a", "g", "0"))
	f.Apply(member("b", "g", "0"))
	require.Eventually(t, func() bool { return len(f.Findings()) > 0 }, feedtest.Patience, time.Millisecond)
	assert.Contains(t, f.Findings()[0].String(), "default/b: spec.rules[0].http.paths[0]: refused by sink groups: too many rules")

	f.Delete(kinds.Ingress, "default", "a")
	require.Eventually(t, func() bool { return len(f.Findings()) == 0 }, feedtest.Patience, time.Millisecond)
}

func TestAMemberHeldAtTheStartIsNotCovered(t *testing.T) {
	var last atomic.Value
	held := source.Ref{Source: "test", Group: kinds.Ingress.Kind.Group, Kind: "Ingress", Namespace: "default", Name: "a"}
	watches := []source.Watch{{Resource: kinds.Ingress}}
	src := feedtest.NewSource(feedtest.Events(t, watches, member("a", "g", "bad")+member("b", "g", "2"))...)
	feedtest.Run(t, routefeed.From(src, routefeed.Named("test")), routefeed.Resolve(group.New()),
		routefeed.To(groups.New(func(_ context.Context, b *groups.Batch) error {
			last.Store(fmt.Sprint(describe(b), b.Covers(held)))
			return nil
		}, groups.WithNeeds(sink.Needs{Remote: true}))))
	await := func(want string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, last.Load()) }, feedtest.Patience, time.Millisecond)
	}
	await("g: b;false")
	src.Send(feedtest.Events(t, watches, member("c", "g", "3"))...)
	await("g: b c;false")
	src.Send(feedtest.Events(t, watches, member("a", "g", "1"))...)
	await("g: a b c;true")
}
