package command

import (
	"slices"

	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// printSwitch says whether the proxy can take the place of ingress-nginx.
func (c *checkCommand) printSwitch(all *inventory, findings []source.Finding) {
	var routes []*source.IngressValues
	for _, claimed := range all.claims {
		if claimed.route.Origin.Kind == kinds.Ingress.Kind.Kind && claimed.route.Unattached == "" {
			routes = append(routes, claimed.route)
		}
	}
	obstacles, settingsKnown := nginx.Obstacles(routes, findings), c.input.dialectFlags.nginx.ConfigMap != ""
	switch {
	case len(obstacles) > 0:
		c.stdout.Line("In the way of a switch from ingress-nginx:")
	case len(routes) == 0:
		return
	case slices.ContainsFunc(findings, func(f source.Finding) bool { return f.Severity == source.Error }):
		c.stdout.Line("These Ingresses can switch from ingress-nginx once the errors are corrected.")
	default:
		c.stdout.Line(term.Green.Of("These Ingresses can switch from ingress-nginx."))
	}
	for _, o := range obstacles {
		effect := severityStyles[source.Warning].Of("not followed")
		if o.Closes {
			effect = severityStyles[source.Error].Of("closes routes")
		}
		var names []string
		for _, ref := range o.Objects {
			names = append(names, ref.String())
		}
		c.stdout.Line("  ", effect, ": ", o.Cause, term.Faint.Of(" (", some(names), ")"))
	}
	if !settingsKnown {
		c.stdout.Line("That leaves out the controller's settings; pass --nginx-configmap to check them too.")
	}
}
