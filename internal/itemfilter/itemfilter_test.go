package itemfilter

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

func TestEachTypeMeetsItsOwnConditions(t *testing.T) {
	shop := &source.Origin{Ref: source.Ref{Namespace: "shop"}}
	edge := source.Ref{Namespace: "infra", Name: "edge"}
	listener := &source.Entry{Listener: &source.Listener{Gateway: edge, Parent: edge, Name: "http"}}
	items := map[string]source.Item{
		"ingress":  &source.IngressValues{Origin: shop, Entry: &source.Entry{Class: "nginx"}},
		"route":    &source.IngressValues{Origin: &source.Origin{}, Entry: listener},
		"listener": listener,
		"report":   &sink.Report{Origin: shop},
		"backend":  &source.Backend{},
	}
	for _, c := range []struct {
		config Config
		want   []string
	}{
		{Config{}, []string{"ingress", "route", "listener", "report", "backend"}},
		{Config{Namespaces: []string{"shop"}}, []string{"ingress", "listener", "report", "backend"}},
		{Config{Selector: "team=shop"}, []string{"listener", "backend"}},
		{Config{Classes: []string{"nginx"}, Gateways: []string{"infra/edge/https"}}, []string{"ingress", "report", "backend"}},
		{Config{Gateways: []string{"infra/edge"}}, []string{"route", "listener", "report", "backend"}},
	} {
		keep, err := New(c.config)
		require.NoError(t, err)
		var got []string
		for name, item := range items {
			if keep(item) {
				got = append(got, name)
			}
		}
		assert.ElementsMatch(t, c.want, got, "%+v", c.config)
	}
}

func TestAllMistakesAtOnce(t *testing.T) {
	_, err := New(Config{Selector: "a in", Classes: []string{""}, Gateways: []string{"a/b", "a//c", "a/b/c/d"}})
	for _, want := range []string{"4 errors", "selector: ", "classes[0]: ", "gateways[1]: ", "gateways[2]: "} {
		assert.ErrorContains(t, err, want)
	}
}
