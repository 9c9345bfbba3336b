package command

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/source"
)

// This file puts the parts of a route into words, the same in every subcommand.

func describeHost(route *source.IngressValues) string { return cmp.Or(route.Host, "*") }

func describePath(route *source.IngressValues) term.Text {
	switch {
	case route.Default:
		return term.Faint.Of("(default)")
	case route.PathType == source.PathExact:
		return term.Plain.Of(route.Path, term.Faint.Of(" (exact)"))
	case route.PathType == source.PathRegexp:
		return term.Plain.Of(route.Path, term.Faint.Of(" (regexp)"))
	}
	return term.Plain.Of(route.Path)
}

// describeConditions lists what a request must have beside the host and path.
func describeConditions(route *source.IngressValues) string {
	var conditions []string
	if route.Method != "" {
		conditions = append(conditions, route.Method)
	}
	if g := route.GRPC; g != nil {
		conditions = append(conditions, "gRPC "+cmp.Or(g.Service, "*")+"/"+cmp.Or(g.Method, "*"))
	}
	for _, p := range route.Headers {
		conditions = append(conditions, describePredicate(p))
	}
	for _, p := range route.Query {
		conditions = append(conditions, "?"+describePredicate(p))
	}
	return strings.Join(conditions, ", ")
}

func describePredicate(p source.Predicate) string {
	if p.Regexp {
		return p.Name + "~" + p.Value
	}
	return p.Name + "=" + p.Value
}

// describePlace returns "file:line", or "" for a route from a cluster.
func describePlace(route *source.IngressValues) string {
	line := cmp.Or(int(route.Line), route.Origin.Line)
	if route.Origin.File == "" || line == 0 {
		return route.Origin.File
	}
	return route.Origin.File + ":" + strconv.Itoa(line)
}

// describeTarget leaves out the target's namespace if it is the one given.
func describeTarget(t *source.Target, namespace string) string {
	text := t.Name
	if t.Namespace != "" && t.Namespace != namespace {
		text = t.Namespace + "/" + text
	}
	switch {
	case t.Resource != nil:
		text = t.Resource.Kind + " " + text
	case t.Port != 0:
		text += ":" + strconv.Itoa(int(t.Port))
	case t.PortName != "":
		text += ":" + t.PortName
	}
	if t.Subset != "" {
		text += " subset " + t.Subset
	}
	return text
}

// describeShare returns the part of a route's requests that go to t.
func describeShare(route *source.IngressValues, t *source.Target) string {
	var total int64
	for _, other := range route.Targets {
		total += int64(other.Weight)
	}
	return percent(int64(t.Weight), total)
}

// percent never rounds to none or to all.
func percent(part, whole int64) string {
	if part == 0 || whole == 0 {
		return "0%"
	}
	tenths := math.Round(1000 * float64(part) / float64(whole))
	switch {
	case tenths == 0:
		return "<0.1%"
	case tenths == 1000 && part < whole:
		return ">99.9%"
	}
	return strconv.FormatFloat(tenths/10, 'f', -1, 64) + "%"
}

// describeOutcome says in one line what becomes of a route's requests.
func describeOutcome(route *source.IngressValues) term.Text {
	var parts []term.Text
	for _, f := range route.Filters {
		if f.Redirect != nil {
			parts = append(parts, term.Cyan.Of(describeRedirect(f.Redirect)))
		}
	}
	for i := range route.Targets {
		t := &route.Targets[i]
		text := term.Green.Of(describeTarget(t, route.Origin.Namespace))
		if t.Invalid != nil {
			text = term.Red.Of(text.String(), " [", t.Invalid.Code, "]")
		}
		if len(route.Targets) > 1 || t.Weight == 0 {
			text = term.Plain.Of(text, " ", describeShare(route, t))
		}
		parts = append(parts, text)
	}
	if len(parts) == 0 {
		return term.Red.Of("<none>")
	}
	return term.Join(", ", parts...)
}

func describeFilter(f source.Filter) string {
	switch {
	case f.RequestHeaders != nil:
		return "request headers: " + describeHeaderFilter(f.RequestHeaders)
	case f.ResponseHeaders != nil:
		return "response headers: " + describeHeaderFilter(f.ResponseHeaders)
	case f.Redirect != nil:
		return describeRedirect(f.Redirect)
	case f.Rewrite != nil:
		return "rewrite" + describeChanges("", f.Rewrite.Host, 0, f.Rewrite.Path)
	case f.Mirror != nil:
		m := f.Mirror
		text := "mirror " + percent(int64(m.Numerator), int64(m.Denominator)) + " to " + describeTarget(&m.Target, "")
		if m.Target.Invalid != nil {
			text += " [" + string(m.Target.Invalid.Code) + "]"
		}
		return text
	case f.CORS != nil:
		return "CORS for " + cmp.Or(strings.Join(f.CORS.AllowOrigins, ", "), "no origin")
	case f.Extension != nil:
		return strings.TrimSpace("extension " + f.Extension.Kind + " " + f.Extension.Name)
	}
	return "unknown filter"
}

func describeRedirect(r *source.Redirect) string {
	text := "redirect " + strconv.Itoa(r.Status)
	if r.FromScheme != "" {
		text += " from " + r.FromScheme
	}
	return text + describeChanges(r.Scheme, r.Host, r.Port, r.Path)
}

// describeChanges returns " to host h, prefix /p" for the parts that are set.
func describeChanges(scheme, host string, port int32, path *source.PathRewrite) string {
	var changes []string
	if scheme != "" {
		changes = append(changes, scheme)
	}
	if host != "" {
		changes = append(changes, "host "+host)
	}
	if port != 0 {
		changes = append(changes, fmt.Sprint("port ", port))
	}
	switch {
	case path == nil:
	case path.Type == source.RewritePrefix:
		changes = append(changes, "prefix "+cmp.Or(path.Value, "/"))
	default:
		changes = append(changes, "path "+path.Value)
	}
	if len(changes) == 0 {
		return ""
	}
	return " to " + strings.Join(changes, ", ")
}

func describeHeaderFilter(f *source.HeaderFilter) string {
	var edits []string
	for _, h := range f.Set {
		edits = append(edits, "set "+h.Name+"="+h.Value)
	}
	for _, h := range f.Add {
		edits = append(edits, "add "+h.Name+"="+h.Value)
	}
	for _, name := range f.Remove {
		edits = append(edits, "remove "+name)
	}
	return cmp.Or(strings.Join(edits, ", "), "no change")
}

// describeEndpoints says which addresses would get a backend's requests.
func describeEndpoints(b *source.Backend) term.Text {
	const shown = 3
	if b.ExternalName != "" {
		return term.Plain.Of("external name ", b.ExternalName)
	}
	usable := b.Usable()
	if len(usable) == 0 {
		return term.Yellow.Of("no ready endpoints")
	}
	var addresses []string
	for _, endpoint := range usable[:min(len(usable), shown)] {
		addresses = append(addresses, endpoint.Address.String())
	}
	text := strings.Join(addresses, ", ")
	if len(usable) > shown {
		text += fmt.Sprintf(" and %d more", len(usable)-shown)
	}
	if !usable[0].Ready {
		text += " (terminating)"
	}
	return term.Plain.Of(text)
}
