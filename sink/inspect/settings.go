package inspect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A setting is something that a route does to a request, other than where it
// sends it. Equal meanings do the same, however they are written.
type setting struct {
	meaning, text string
	// unasked marks a controller's default.
	unasked bool
	// ignored marks a guard that is written for another proxy than the route's, and unread
	// one that no plugin has read.
	ignored, unread bool
	// portable is the meaning without a habit of the controller, if requests fare alike without it.
	portable, habit string
}

// settingsApart returns the settings of one kind that only the old and only the
// new outcome has. A destination is held to the other side's with the same
// target, or where there is none, to all of them.
func (d *differ) settingsApart(kind Change, old, now Outcome, withPorts bool) (lost, gained []string) {
	if !old.Matched || !now.Matched {
		return nil, nil
	}
	same := func(a, b *Destination) bool {
		x, y := d.endOf(a, withPorts), d.endOf(b, withPorts)
		x.host, x.path, y.host, y.path = "", "", "", ""
		return x == y
	}
	onlyIn := func(s side, has, lacks Outcome) (texts []string) {
		for i := range has.Destinations {
			a := &has.Destinations[i]
			own := d.settingsOf(kind, s, has.Route, a)
			if len(own) == 0 {
				continue
			}
			paired := slices.ContainsFunc(lacks.Destinations, func(b Destination) bool { return same(a, &b) })
			for j := range lacks.Destinations {
				b := &lacks.Destinations[j]
				// What does not apply to a failure or to a redirect is not lost there.
				if paired && !same(a, b) || b.verdict.Action == source.Refuse && b.verdict.Unapplied == nil ||
					kind != ChangeAccess && a.verdict.Action != b.verdict.Action {
					continue
				}
				others := d.settingsOf(kind, 1-s, lacks.Route, b)
				for _, one := range own {
					switch twin := slices.IndexFunc(others, func(other setting) bool { return other.meaning == one.meaning }); {
					// A guard that only stays as it is written is lost to a controller that does not read it.
					case twin >= 0 && one.ignored && !others[twin].ignored && (one.unread || others[twin].text == one.text):
						texts = append(texts, one.text+", which this controller does not read")
					case twin >= 0:
					case slices.ContainsFunc(others, func(other setting) bool { return other.meaning == one.portable }):
						d.defaults[s][one.habit] = true
					case slices.ContainsFunc(others, func(other setting) bool { return other.portable == one.meaning }):
					case kind == ChangeFilter && d.isSaidOtherwise(s, has.Route, one, lacks.Route, b):
					// Where the other side has defaults too, this one was switched off.
					case one.unasked && !hasDefaults(lacks.Route):
						d.defaults[s][one.text] = true
					default:
						texts = append(texts, one.text)
					}
				}
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(texts)))
	}
	return onlyIn(before, old, now), onlyIn(after, now, old)
}

func hasDefaults(route *source.IngressValues) bool {
	for f := range route.AllFilters() {
		if f.IsDefault() {
			return true
		}
	}
	return false
}

func (d *differ) settingsOf(kind Change, s side, route *source.IngressValues, to *Destination) (all []setting) {
	v := &to.verdict
	forwards := v.Action == source.Forward
	switch {
	case kind == ChangeAccess:
		all = guardSettings(route, v)
		for _, u := range d.unread[s].on(route, to.Target) {
			if u.guard && v.Action != source.Answer {
				serving := controller.Vendor(route.Entry)
				u.unread, u.ignored = true, u.reader != "" && serving != "" && u.reader != serving
				all = append(all, u.setting)
			}
		}
	case kind == ChangeFilter && v.Action != source.Refuse:
		return filterSettings(route, v)
	case kind == ChangeTimeout && forwards && route.Timeouts != source.Timeouts{}:
		text := strings.Join(describe.Limits(&source.IngressValues{Timeouts: route.Timeouts}), ", ")
		return []setting{{meaning: text, text: text}}
	case kind == ChangeRetry && forwards && route.Retry != nil:
		r := route.Retry
		text := fmt.Sprintf("retries: %d, on the statuses %v, after %v", r.Attempts, sortedSet(r.Codes), r.Backoff)
		return []setting{{meaning: text, text: text}}
	}
	return all
}

func meaningOfGuard(route *source.IngressValues, f *source.Filter) string {
	if e := f.Extension; f.IsUnread() {
		return source.JoinID(route.Origin.Namespace, e.Group, e.Kind, e.Name, e.Digest)
	}
	return f.Policy.Meaning()
}

func filterSettings(route *source.IngressValues, v *source.Verdict) (all []setting) {
	request, response := headerEdits{}, headerEdits{}
	for _, f := range v.Policies {
		if edits := fixedAnswerHeaders(f); edits != nil {
			response.add(edits)
		} else if !f.IsGuard() {
			s := setting{meaning: f.Policy.Meaning(), text: f.Policy.Text, unasked: f.IsDefault()}
			if m := foreign.MirrorOf(f, v.Filters); m != nil {
				s.portable, s.habit = meaningOfMirror(m, 1), "a mirrored request has the mirror's name as its host"
			}
			if session, ok := policy.Affinity.Get(f.Policy); ok {
				session.Redraw = session.Redraw && len(route.Targets) > 1 // or there is nowhere to move
				session.Path = cmp.Or(session.Path, "/")
				s.meaning = policy.Affinity.Filter(source.Extension{}, session).Policy.Meaning()
			}
			all = append(all, s)
		}
	}
	copies := map[string]int{}
	for f := range v.Filters {
		switch forwards := v.Action == source.Forward; {
		case f.RequestHeaders != nil && forwards:
			request.add(f.RequestHeaders)
		case f.ResponseHeaders != nil:
			response.add(f.ResponseHeaders)
		case f.CORS != nil:
			all = append(all, corsSetting(*f.CORS))
		case f.Mirror != nil && forwards && f.Mirror.Numerator > 0:
			first := meaningOfMirror(f.Mirror, 1)
			copies[first]++
			all = append(all, setting{meaning: meaningOfMirror(f.Mirror, copies[first]), text: describe.Filter(*f)})
		}
	}
	delete(request, "Host") // which counts as a rewrite
	return slices.Concat(all, request.settings("request"), response.settings("response"))
}

// fixedAnswerHeaders returns the filter that a policy amounts to if it only sets such, or nil.
func fixedAnswerHeaders(f *source.Filter) *source.HeaderFilter {
	h, ok := policy.SetHeaders.Get(f.Policy)
	if !ok || f.IsDefault() || !reflect.DeepEqual(h, policy.Headers{Response: h.Response}) {
		return nil
	}
	edits := &source.HeaderFilter{}
	for _, header := range h.Response {
		if header.Value == "" || strings.Contains(string(header.Value), "$") {
			return nil
		}
		edits.Set = append(edits.Set, source.Header{Name: header.Name, Value: string(header.Value)})
	}
	return edits
}

// meaningOfMirror is for the nth of several that are alike.
func meaningOfMirror(m *source.Mirror, nth int) string {
	return fmt.Sprint(endAt(&m.Target), float64(m.Numerator)/float64(m.Denominator), nth)
}

// headerEdits has the sum of all edits to each header: its values afterwards.
type headerEdits http.Header

// original stands for the values that a header came with. No value can equal it.
const original = "\n"

func (h headerEdits) add(f *source.HeaderFilter) {
	names := slices.Clone(f.Remove)
	for _, edit := range slices.Concat(f.Set, f.Add) {
		names = append(names, edit.Name)
	}
	for i, name := range names {
		names[i] = http.CanonicalHeaderKey(name)
		if _, known := h[names[i]]; !known {
			h[names[i]] = []string{original}
		}
	}
	f.Apply(http.Header(h))
	for _, name := range names {
		h[name] = slices.Clip(h[name]) // one that is removed stays known
	}
}

func (h headerEdits) settings(whose string) (all []setting) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		values, text := h[name], "remove "+name
		switch {
		case len(values) > 0 && values[0] == original:
			text = "add " + name + "=" + strings.Join(values[1:], ", ")
		case len(values) > 0:
			text = "set " + name + "=" + strings.Join(values, ", ")
		}
		all = append(all, setting{meaning: source.JoinID(append([]string{whose, name}, values...)...), text: whose + " headers: " + text})
	}
	return all
}

const staticCORS = "CORS that answers any OPTIONS and always sends all its headers"

// corsSetting ignores the order of lists, and the letter case of origins and headers.
func corsSetting(c source.CORS) setting {
	for _, list := range [...]*[]string{&c.AllowOrigins, &c.AllowHeaders, &c.ExposeHeaders} {
		*list = sortedSet(strings.Fields(strings.ToLower(strings.Join(*list, " "))))
	}
	c.AllowMethods = sortedSet(c.AllowMethods)
	text, static := "CORS ", c.Static
	if static {
		text, c.Static = staticCORS+" ", false
	}
	data, _ := json.Marshal(c) // it is plain data
	s := setting{meaning: text + string(data), text: text + string(data)}
	// nginx reads a wildcard in an origin, or for methods and headers, more narrowly than a Gateway.
	anyOrigin := slices.Equal(c.AllowOrigins, []string{"*"})
	isWild := func(values ...[]string) bool { return strings.Contains(fmt.Sprint(values), "*") }
	if static && (anyOrigin || !isWild(c.AllowOrigins)) && !isWild(c.AllowMethods, c.AllowHeaders, c.ExposeHeaders) {
		// Browsers send no credentials to a literal "*".
		c.AllowCredentials = c.AllowCredentials && !anyOrigin
		s.portable, s.habit = corsSetting(c).meaning, staticCORS
	}
	return s
}

func sortedSet[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
