package convert

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// maxWeight is the API's limit.
const maxWeight = 1_000_000

func (b *body) backends() (lines block) {
	targets := slices.DeleteFunc(slices.Clone(b.route.Targets), func(t source.Target) bool { return t.Weight == 0 && len(b.route.Targets) > maxItems || isAction(t) })
	var heaviest int32
	for _, t := range targets {
		heaviest = max(heaviest, t.Weight)
	}
	for i := range targets[:min(len(targets), maxItems)] {
		t, weight := &targets[i], ""
		if len(targets) > 1 || t.Weight == 0 {
			weight = number(int64(math.Ceil(float64(t.Weight) / math.Ceil(float64(max(heaviest, 1))/maxWeight))))
		}
		reference := append(b.reference(t), "weight", weight)
		filters, _ := b.filters(t.Filters, "")
		if len(filters) == 0 {
			lines.item(flow(reference...))
			continue
		}
		b.use("HTTPRouteBackendFilters")
		var item block
		for i := 0; i < len(reference); i += 2 {
			if reference[i+1] != "" {
				item = append(item, reference[i]+": "+reference[i+1])
			}
		}
		item.add("filters", filters)
		lines.item(item...)
	}
	b.noteProtocol()
	return lines
}

// noPort is that of a reference which must stay as unusable as it was.
const noPort = 65535

// portOf guesses the number of a port whose Service is not in the input.
func portOf(t *source.Target) int32 {
	switch {
	case t.Invalid != nil && (t.Invalid.Code != source.CodeMissingBackend || t.Port == 0), t.Type == source.TargetName:
		return noPort
	case t.Port != 0:
		return t.Port
	}
	return source.UsualDoor(t.PortName == "https").Port
}

// reference returns the keys and values of a backendRef.
func (b *body) reference(t *source.Target) []string {
	namespace, kind, port := cmp.Or(t.Namespace, b.namespace), serviceKind, number(portOf(t))
	if t.Resource != nil {
		kind, port = *t.Resource, ""
	}
	if t.Type == source.TargetExternalName {
		b.use("ExternalName Services")
	}
	if !b.dry && portOf(t) != noPort {
		b.allow(source.Kind{Group: gatewayGroup, Kind: b.kind}, b.namespace, kind, namespace, t.Name)
		if t.Port == 0 && t.Resource == nil {
			b.doubt(b.route, "Service %s/%s is not in the input, so its port %q is taken to be %s; add the Service", namespace, t.Name, t.PortName, port)
		}
	}
	if !b.dry && port == number(noPort) && t.Invalid != nil {
		b.doubt(b.route, "its backend %s/%s cannot be used, so it is written with the port %s, which fails too; mend it, or add its Service to the input", namespace, t.Name, port)
	}
	return []string{"group", unless(kind.Group, ""), "kind", unless(kind.Kind, serviceKind.Kind), "name", scalar(t.Name), "namespace", unless(namespace, b.namespace), "port", port}
}

// upstreamOf returns how a route asks to reach its backends, beyond its controller's defaults.
func upstreamOf(route *source.IngressValues) (u policy.Upstream) {
	for f := range route.AllFilters() {
		if own, ok := policy.Forwarding.Get(f.Policy); ok && !f.IsDefault() {
			u = own
		}
	}
	return u
}

func (b *body) limits() (lines block) {
	t := b.route.Timeouts
	// The API cannot bound a silence. A bound on the whole try is the nearest.
	if t.Backend = cmp.Or(t.Backend, upstreamOf(b.route).Timeouts.Read); t.Request > 0 {
		b.use("HTTPRouteRequestTimeout")
		t.Backend = min(t.Backend, t.Request)
	}
	if t.Backend > 0 {
		b.use("HTTPRouteBackendTimeout")
	}
	if t != (source.Timeouts{}) {
		lines = append(lines, "timeouts: "+flow("request", duration(t.Request), "backendRequest", duration(t.Backend)))
	}
	if r := b.route.Retry; r != nil && r.Attempts > 0 && b.options.Experimental {
		b.use("HTTPRouteRetry")
		lines = append(lines, "retry: "+flow("attempts", number(r.Attempts), "codes", strings.ReplaceAll(fmt.Sprint(r.Codes), " ", ", "), "backoff", duration(r.Backoff)))
	}
	for _, f := range b.route.Filters {
		if s, ok := policy.Affinity.Get(f.Policy); ok && b.options.Experimental && len(s.Name) <= 128 {
			b.use("SessionPersistence")
			kind, lifetime := "Cookie", ""
			if s.Header {
				kind = "Header"
			} else if s.MaxAge > 0 {
				lifetime = "{lifetimeType: Permanent}"
			}
			return append(lines, "sessionPersistence: "+flow("type", kind, "sessionName", scalar(s.Name),
				"absoluteTimeout", duration(time.Duration(cmp.Or(s.Lifetime, s.MaxAge))*time.Second), "cookieConfig", lifetime))
		}
	}
	return lines
}

// duration spells d as the API does, and 0 as nothing.
func duration(d time.Duration) (text string) {
	d = min(d+time.Millisecond-1, 99999*time.Hour)
	for i, unit := range [...]time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond} {
		if d >= unit {
			text, d = text+number(int64(d/unit))+[...]string{"h", "m", "s", "ms"}[i], d%unit
		}
	}
	return text
}
