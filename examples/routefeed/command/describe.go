package command

import (
	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/source"
)

// This file adds styles to the words of package describe.

func describePath(route *source.IngressValues) term.Text {
	switch {
	case route.Stream != nil:
		return term.Cyan.Of(describe.Stream(route))
	case route.Default:
		return term.Faint.Of("(default)")
	case route.PathType == source.PathExact:
		return term.Plain.Of(route.Path, term.Faint.Of(" (exact)"))
	case route.PathType == source.PathRegexp:
		return term.Plain.Of(route.Path, term.Faint.Of(" (regexp)"))
	}
	return term.Plain.Of(route.Path)
}

// describeOutcome says in one line what becomes of a route's requests.
func describeOutcome(route *source.IngressValues) term.Text {
	var parts []term.Text
	for _, f := range route.Filters {
		if f.Redirect != nil {
			parts = append(parts, term.Cyan.Of(describe.Redirect(f.Redirect)))
		}
	}
	for i := range route.Targets {
		t := &route.Targets[i]
		text := term.Green.Of(describe.Target(t, route.Origin.Namespace))
		if t.Invalid != nil {
			text = term.Red.Of(text.String(), " [", t.Invalid.Code, "]")
		}
		if len(route.Targets) > 1 || t.Weight == 0 {
			text = term.Plain.Of(text, " ", describe.Share(route, t))
		}
		parts = append(parts, text)
	}
	if len(parts) == 0 {
		return term.Red.Of("<none>")
	}
	if route.Guarded() {
		return term.Plain.Of(term.Join(", ", parts...), term.Yellow.Of(" [guarded]"))
	}
	return term.Join(", ", parts...)
}

// describeEndpoints says which addresses would get a backend's requests.
func describeEndpoints(b *source.Backend) term.Text {
	if b.ExternalName != "" {
		return term.Plain.Of("external name ", b.ExternalName)
	}
	usable := b.Usable()
	if len(usable) == 0 {
		return term.Yellow.Of("no ready endpoints")
	}
	text := few.ListFunc(3, usable, func(e source.Endpoint) string { return e.Address.String() })
	if !usable[0].Ready {
		text += " (terminating)"
	}
	return term.Plain.Of(text)
}
