// Package describe puts the parts of a route into words, the same in the
// library's results, the command and the web page. The text is not escaped.
package describe

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// Host returns the route's host, or "*" for any.
func Host(route *source.IngressValues) string { return cmp.Or(route.Host, "*") }

// Conditions lists what a request must have beside the host and path.
func Conditions(route *source.IngressValues) string {
	var conditions []string
	if route.Method != "" {
		conditions = append(conditions, route.Method)
	}
	if g := route.GRPC; g != nil {
		conditions = append(conditions, "gRPC "+cmp.Or(g.Service, "*")+"/"+cmp.Or(g.Method, "*"))
	}
	for _, p := range route.Headers {
		conditions = append(conditions, predicate(p))
	}
	for _, p := range route.Query {
		conditions = append(conditions, "?"+predicate(p))
	}
	return strings.Join(conditions, ", ")
}

func predicate(p source.Predicate) string {
	if p.Regexp {
		return p.Name + "~" + p.Value
	}
	return p.Name + "=" + p.Value
}

// Place returns "file:line", or "" for a route from a cluster.
func Place(route *source.IngressValues) string {
	line := cmp.Or(int(route.Line), route.Origin.Line)
	if route.Origin.File == "" || line == 0 {
		return route.Origin.File
	}
	return route.Origin.File + ":" + strconv.Itoa(line)
}

// Target leaves out the target's namespace if it is the one given.
func Target(t *source.Target, namespace string) string {
	text := t.Name
	if t.Namespace != "" && t.Namespace != namespace {
		text = t.Namespace + "/" + text
	}
	switch {
	case t.Resource != nil:
		text = t.Resource.Kind + " " + text
	case t.Type == source.TargetPodPort:
		text += " pod port " + strconv.Itoa(int(t.Port))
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

// Share returns the part of a route's requests that go to t.
func Share(route *source.IngressValues, t *source.Target) string {
	var total int64
	for _, other := range route.Targets {
		total += int64(other.Weight)
	}
	return percent(int64(t.Weight), total)
}

func percent(part, whole int64) string { return Percent(float64(part) / float64(max(whole, 1))) }

// Percent formats a fraction. It never rounds to none or to all.
func Percent(fraction float64) string {
	if fraction == 0 {
		return "0%"
	}
	tenths := math.Round(1000 * fraction)
	switch {
	case tenths == 0:
		return "<0.1%"
	case tenths == 1000 && fraction < 1:
		return ">99.9%"
	}
	return strconv.FormatFloat(tenths/10, 'f', -1, 64) + "%"
}

// Mismatch completes the sentence "the object has this route, but".
func Mismatch(v memory.Candidate) string {
	route := v.Route
	switch v.Mismatch {
	case memory.MismatchScope:
		if entry := route.Entry.String(); entry != "" {
			return "through " + entry
		}
		return "without a class"
	case memory.MismatchWildcardDepth:
		return "that wildcard covers only one label"
	case memory.MismatchScheme, memory.MismatchPort:
		return "through " + Entry(route.Entry)
	case memory.MismatchListener:
		return "a listener with a more specific hostname than " + route.Entry.String() + " takes the request"
	case memory.MismatchMethod, memory.MismatchHeader, memory.MismatchQuery:
		return "it needs " + Conditions(route)
	case memory.MismatchCost:
		return "the request is too long to match against this and further patterns"
	case memory.MismatchSpelling:
		return "a backend could read the path as that of a guarded route"
	case memory.MismatchHostOwned:
		return "a more specific host takes the request"
	case memory.MismatchPath:
		if route.GRPC != nil {
			return "it needs " + Conditions(route)
		}
	}
	return "the " + string(v.Mismatch) + " does not match"
}

// Entry names an entry, with its [EntryDetail] in brackets.
func Entry(e *source.Entry) string {
	if detail := EntryDetail(e); detail != "" {
		return e.String() + " (" + detail + ")"
	}
	return e.String()
}

// EntryDetail returns a listener's protocol and port, or a class's controller.
func EntryDetail(e *source.Entry) string {
	switch {
	case e == nil:
		return ""
	case !e.Listener.OfGateway():
		return e.Controller
	case e.Listener.Assumed:
		return "assumed: it is not in the files"
	}
	return fmt.Sprintf("%s, port %d", e.Listener.Protocol, e.Listener.Port)
}

// Match returns all that a route asks of a request.
func Match(route *source.IngressValues) string {
	others := Conditions(&source.IngressValues{Headers: route.Headers, Query: route.Query, GRPC: route.GRPC})
	if others == "" {
		return route.String()
	}
	return route.String() + " with " + others
}

// Rule says where a route is written, as in "Ingress shop/cart spec.rules[0] (cart.yaml:7)".
func Rule(route *source.IngressValues) string {
	text := strings.TrimSpace(route.Origin.String() + " " + route.Field)
	if place := Place(route); place != "" {
		text += " (" + place + ")"
	}
	return text
}

// Handling says what the targets of a stream route get.
func Handling(route *source.IngressValues) string {
	text := string(route.Stream.Protocol)
	switch l := route.Listener(); {
	case route.Stream.Protocol != source.ProtocolTLS, l != nil && l.Assumed:
	case l != nil && l.Protocol == source.ProtocolTLS && !l.Passthrough:
		text += " terminated"
	default:
		text += " passed through"
	}
	if route.Stream.SendProxy {
		text += ", after a PROXY header"
	}
	return text
}

// Stream stands in place of a stream route's path, as in "TCP on port 5432".
func Stream(route *source.IngressValues) string {
	port := route.Stream.Port
	if l := route.Listener(); l != nil {
		port = cmp.Or(l.Port, port)
	}
	if port == 0 {
		return Handling(route)
	}
	return fmt.Sprint(Handling(route), " on port ", port)
}
