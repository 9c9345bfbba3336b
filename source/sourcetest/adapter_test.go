package sourcetest

import (
	"errors"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const services = `
{apiVersion: v1, kind: Service, metadata: {name: shop, labels: {a.test: "", b.test: "", c.test: ""}}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: blog, labels: {d.test: ""}}, spec: {ports: [{port: 81}]}}
`

// A labelHosts routes the keys of a Service's labels to it. It is correct, but
// for its fault.
type labelHosts struct {
	fault  string
	calls  int
	buffer []source.Target
}

type note struct{ kind source.ItemType }

func (n *note) ItemType() source.ItemType { return n.kind }
func (*note) ItemID() string              { return "note" }

func (a *labelHosts) Resource() source.Resource {
	r := kinds.Service
	switch a.fault {
	case "has no plural":
		r.Plural = ""
	case "changes its resource":
		a.calls++
		r.Inactive = a.calls%2 == 0
	}
	return r
}

func (a *labelHosts) Adapt(obj source.Object, d *source.Draft) error {
	if _, typed := obj.(*corev1.Service); !typed && a.fault == "needs its Go type" {
		return nil
	}
	service, err := source.As[*corev1.Service](obj)
	switch {
	case err != nil, a.fault == "makes nothing":
		return err
	case len(service.Spec.Ports) > 0, a.fault == "trusts its input":
	case a.fault == "fails on bad input":
		return errors.New("no port")
	default:
		d.Findf(source.Error, source.CodeInvalid, "spec.ports", "add a port")
		return nil
	}
	targets := []source.Target{source.ServiceTarget(service.Namespace, service.Name, service.Spec.Ports[0].Port)}
	if a.fault == "reuses a buffer" {
		a.buffer = append(a.buffer[:0], targets...)
		targets = a.buffer
	}
	hosts := maps.Keys(service.Labels)
	if a.fault != "follows map order" {
		hosts = slices.Values(slices.Sorted(hosts))
	}
	for host := range hosts {
		d.Routes = append(d.Routes, source.IngressValues{Host: host, Path: "/", Targets: targets})
	}
	switch a.fault {
	case "makes a bad route":
		d.Routes[0].PathType = "Glob"
	case "has a finding without a code":
		d.Findings = append(d.Findings, source.Finding{Severity: source.Note, Message: "hello"})
	case "has an item without a constant type":
		d.Items = append(d.Items, &note{"example.com/note"})
	case "counts its calls":
		a.calls++
		d.Routes[0].Rank = &source.Rank{Order: a.calls}
	case "edits the object":
		service.Spec.Ports[0].Name = "http"
	case "edits the origin":
		d.Origin.Name = "other"
	}
	return nil
}

func TestCorrectAdapterPasses(t *testing.T) {
	RunAdapter(t, AdapterSubject{Adapter: &labelHosts{}, Manifests: services})
}

func TestEachAdapterRuleCatchesItsFaults(t *testing.T) {
	catches(t, []fault{
		{"has no plural", "resource", "needs a Kind, a Plural"},
		{"changes its resource", "resource", "Inactive:"},
		{"makes nothing", "samples", "no sample gives a route"},
		{"makes a bad route", "samples", `unknown path type "Glob"`},
		{"has a finding without a code", "output", `the code ""`},
		{"has an item without a constant type", "output", "item *sourcetest.note: panic"},
		{"counts its calls", "pure", "another draft"},
		{"follows map order", "pure", "another draft"},
		{"reuses a buffer", "pure", "later calls have changed its draft"},
		{"edits the object", "ownership", "Name:(string)http"},
		{"edits the origin", "ownership", "Name:(string)other"},
		{"needs its Go type", "forms", "Routes:"},
		{"trusts its input", "bad-input", "Service default/blog: without spec: panic"},
		{"fails on bad input", "bad-input", "without spec: no port"},
	}, func(_ *testing.T, fault string) []contract.Rule {
		return adapterRules(AdapterSubject{Adapter: &labelHosts{fault: fault}, Manifests: services})
	})
}
