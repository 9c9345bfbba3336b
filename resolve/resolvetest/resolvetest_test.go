package resolvetest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const manifests = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: sales}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store, namespace: shop}
spec:
  tls: [{hosts: [shop.test], secretName: shop}]
  defaultBackend: {service: {name: store, port: {number: 80}}}
`

type team struct{ name string }

func newInput() *resolve.Input[*team] {
	return resolve.NewInput(kinds.Namespace, func(ns *corev1.Namespace) (*team, bool) { return &team{ns.Labels["team"]}, true })
}

var teams = newInput()

// A namer names routes after their Namespace's team. It is correct, but for its fault.
type namer struct {
	fault string
	calls int
	known map[string]*team
}

func (n *namer) Describe() resolve.Description {
	d := resolve.Description{Name: "namer", Inputs: []resolve.Dependency{teams}}
	switch n.fault {
	case "has no name":
		d.Name = ""
	case "makes its inputs anew":
		d.Inputs = append(d.Inputs, newInput())
	case "changes its stage":
		d.Stage = resolve.Stage(n.calls)
	case "reads an undeclared input":
		d.Inputs = nil
	}
	return d
}

func (n *namer) Resolve(o *resolve.Object) error {
	if len(o.Routes) == 0 || n.fault == "does nothing" {
		return nil
	}
	n.calls++
	route := &o.Routes[0]
	owner, ok := teams.Get(o, "", o.Origin.Namespace)
	if n.fault == "keeps a cache" {
		if ok {
			n.known[o.Origin.Namespace] = owner
		}
		owner, ok = n.known[o.Origin.Namespace]
	}
	if !ok {
		return nil
	}
	route.Name = owner.name
	switch n.fault {
	case "has a finding without a severity":
		o.Findf("", source.CodeInvalid, "", "hello")
	case "counts its calls":
		route.Name = fmt.Sprint(n.calls)
	case "edits an input":
		owner.name += "!"
	case "edits a shared slice":
		route.TLS[0].Secret = owner.name
	case "edits the binding":
		o.Binding.Class = owner.name
	case "replaces the origin":
		o.Origin = new(*o.Origin)
	case "trusts its input":
		route.Name = route.TLS[0].Secret
	case "fails on bad input":
		if owner.name == "" {
			return errors.New("no team")
		}
	}
	return nil
}

func subject(fault string) Subject {
	return Subject{Manifests: manifests, New: func() resolve.Resolver { return &namer{fault: fault, known: map[string]*team{}} }}
}

func TestCorrectResolverPasses(t *testing.T) { Run(t, subject("")) }

func TestEachRuleCatchesItsFaults(t *testing.T) {
	untested := map[string]bool{}
	for _, rule := range rules(subject("")) {
		untested[rule.Name] = true
	}
	for _, c := range []struct{ fault, rule, says string }{
		{"has no name", "description", "needs a name"},
		{"makes its inputs anew", "description", "make them once"},
		{"changes its stage", "description", "Stage:"},
		{"does nothing", "samples", "has changed none"},
		{"reads an undeclared input", "samples", "missing from Description.Inputs"},
		{"has a finding without a severity", "output", `the severity ""`},
		{"counts its calls", "pure", "another outcome"},
		{"edits an input", "pure", "sales!"},
		{"keeps a cache", "history", "after deleting Namespace shop"},
		{"edits a shared slice", "ownership", "Secret:(string)sales"},
		{"edits the binding", "ownership", "Class:(string)sales"},
		{"replaces the origin", "ownership", "origin was replaced"},
		{"trusts its input", "bad-input", "Ingress shop/store without spec.tls"},
		{"fails on bad input", "bad-input", "Namespace shop without metadata.labels"},
	} {
		delete(untested, c.rule)
		t.Run(c.fault, func(t *testing.T) {
			err := contract.Named(rules(subject(c.fault)), c.rule).Verify(t)
			require.ErrorContains(t, err, fmt.Sprintf("broken rule %q", c.rule))
			require.ErrorContains(t, err, c.says)
		})
	}
	require.Empty(t, untested)
}
