package extending

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/resolvetest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// teamOf carries a route's team to the sinks.
var teamOf = source.NewAttachment[string]("example.com/team")

// teams keeps one label of each Namespace, so a change to another wakes nobody.
var teams = resolve.NewInput(kinds.Metadata(kinds.Namespace), func(ns *metav1.PartialObjectMetadata) (string, bool) {
	team, ok := ns.Labels["team"]
	return team, ok
})

func newTeamResolver() resolve.Resolver {
	d := resolve.Description{Name: "team", Stage: resolve.StageFinish, Inputs: []resolve.Dependency{teams}}
	return resolve.New(d, func(o *resolve.Object) error {
		if team, ok := teams.Get(o, "", o.Origin.Namespace); ok {
			for i := range o.Routes {
				teamOf.Set(&o.Routes[i].Attachments, team)
			}
		}
		return nil
	})
}

func TestTeamResolver(t *testing.T) {
	resolvetest.Run(t, resolvetest.Subject{New: newTeamResolver, Manifests: `
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: sales}}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: shop},
 spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`})
}
