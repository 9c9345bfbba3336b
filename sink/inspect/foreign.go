package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
)

// A version is all that one side says under an object's name. Files may define
// it more than once, as in a base and its patch.
type version struct {
	*foreign.Object
	digest uint64
}

func versionsOf(objects []*foreign.Object) map[source.Ref]version {
	all := map[source.Ref]version{}
	for _, o := range objects {
		if o.Role != foreign.Backend {
			all[o.Ref] = version{o, all[o.Ref].digest + o.Digest() + o.Aim()}
		}
	}
	return all
}

// settleDefaults keeps what a server fills in from counting as a difference. It is exact
// for the kinds whose schema a side has.
func (d *differ) settleDefaults() {
	schemas := maps.Clone(d.snapshots[before].schemas)
	maps.Copy(schemas, d.snapshots[after].schemas)
	old := map[source.Ref]*foreign.Object{}
	for s, snapshot := range d.snapshots {
		for i, o := range snapshot.foreign {
			if o.Content == nil {
				continue
			}
			schema := schemas[o.GroupKind()]
			o = o.Filled(schema)
			snapshot.foreign[i] = o
			if side(s) == before {
				old[o.Ref] = o
			} else if twin := old[o.Ref]; twin != nil && (schema == nil || o.Role == foreign.Setup) {
				d.reconcile(twin, o)
			}
		}
	}
}

func (d *differ) reconcile(old, now *foreign.Object) {
	unapplied, unknown := foreign.Reconcile(old, now)
	if now.Role == foreign.Other { // most are of no concern to requests
		return
	}
	if len(unapplied) > 0 {
		d.note("%s: kubectl did not apply %s, which is taken for the server's default", now.Ref, listSome(unapplied))
	}
	if len(unknown) > 0 {
		d.reportObject(ChangeUnread, false, source.Finding{Origin: now.Ref, File: now.File, Line: now.Line, Message: fmt.Sprintf(
			"only the copy from a server has %s, which may be a default; name the cluster as context:NAME to settle that", listSome(unknown))})
	}
}

// compareForeign compares by their content the objects that no plugin reads, and
// that were not compared with the requests that meet them.
func (d *differ) compareForeign() {
	versions := [sides]map[source.Ref]version{versionsOf(d.snapshots[before].foreign), versionsOf(d.snapshots[after].foreign)}
	all := maps.Clone(versions[before])
	maps.Copy(all, versions[after])
	equal, named, mentioned := 0, d.namedByRoutes(), d.mentions()
	for _, ref := range slices.SortedFunc(maps.Keys(all), describe.CompareRefs) {
		old, now, o := versions[before][ref], versions[after][ref], all[ref]
		isUsed, isNamed := mentioned[foreign.Mention{Kind: o.Kind, Name: o.Name}]
		isUsed, isNamed = isUsed || named[ref], isNamed || named[ref]
		onBoth := old.Object != nil && now.Object != nil
		switch {
		case o.Role == foreign.Unopened: // see doubtUnopened
		case onBoth && old.digest == now.digest:
			if o.Role == foreign.Holder || o.Role == foreign.Routes {
				equal++
			}
		case o.Role == foreign.Other && (!isNamed || o.Group == "" && !onBoth), o.Role == foreign.Setup && !onBoth, o.Role == foreign.Policy && d.metByRoutes(old, now):
		default:
			d.reportForeign(old.Object, now.Object, isUsed)
		}
	}
	if equal > 0 {
		d.note("objects whose routes cannot be seen were compared by their text, which is the same on both sides (%d)", equal)
	}
	d.doubtUnopened()
}

// reportForeign takes two versions that differ, of which one may be nil.
func (d *differ) reportForeign(old, now *foreign.Object, isUsed bool) {
	o, onBoth := cmp.Or(now, old), old != nil && now != nil
	f := source.Finding{Origin: o.Ref, File: o.File, Line: o.Line, Message: "its content differs"}
	var changes []string
	switch {
	case now == nil:
		f.Message = "only the old side has this"
	case old == nil:
		f.Message = "only the new side has this"
	default:
		if changes = foreign.Changes(old.Content, now.Content); len(changes) > 0 {
			f.Message += " in " + listSome(changes)
		}
	}
	f.Message += foreignAdvice[o.Role]
	change, sure := ChangeUnread, false
	if old != nil && old.Guard || now != nil && now.Guard && (onBoth || now.ActsUnnamed()) {
		change = ChangeAccess
	}
	switch o.Role {
	case foreign.Routes:
		sure = true
	case foreign.Other:
		sure = onBoth && isUsed
	case foreign.Part: // one that merely lies about, as an unused filter may, changes nothing by going
		sure = onBoth || o.ActsUnnamed() || now == nil && old.Guard && (isUsed && d.hasKind(after, o.Kind) || d.isLeftDangling(old))
	case foreign.Policy: // its target may be another project's route, or in other files
		sure = old != nil && old.Guard && (onBoth || d.aimsAtForeign(old))
	case foreign.Setup:
		if sure = slices.ContainsFunc(changes, foreign.SuggestsReach) || d.dropsGuard(old, now); sure {
			change = ChangeEntry
		}
		sure = sure || slices.ContainsFunc(changes, func(path string) bool {
			key, isAnnotation := strings.CutPrefix(path, "metadata.annotations[")
			return isAnnotation && foreign.HintOf(strings.TrimSuffix(key, "]")) >= foreign.Tunes || strings.HasPrefix(path, foreign.ListenerOptions)
		})
	}
	if sure = sure && (len(changes) == 0 || slices.ContainsFunc(changes, isClear)); sure {
		// A guard counts unless it is known to be for other requests.
		c := max(d.concernOf(before, old), d.concernOf(after, now))
		sure = c == met || c == unknown && change != ChangeUnread
	}
	d.reportObject(change, sure, f)
}

func isClear(change string) bool { return !foreign.IsUnclear(change) }

// isLeftDangling reports whether a filter is gone from the files, though one route names
// it on both sides. A cluster has much that files leave out.
func (d *differ) isLeftDangling(filter *foreign.Object) bool {
	naming := map[source.Ref]bool{}
	for _, route := range d.relationsOf(before).routes.near(filter) {
		if namesObject(route, filter) {
			naming[plainRef(route.Origin.Ref)] = true
		}
	}
	hasKind := d.hasKind(after, filter.Kind)
	return len(naming) > 0 && slices.ContainsFunc(d.relationsOf(after).routes.near(filter), func(route *source.IngressValues) bool {
		return (hasKind || !filter.Stored && naming[plainRef(route.Origin.Ref)]) && namesObject(route, filter)
	})
}

// dropsGuard reports whether a class or a Gateway no longer names parameters that restrict access.
func (d *differ) dropsGuard(old, now *foreign.Object) bool {
	is := now.Mentions()
	return slices.ContainsFunc(old.Mentions(), func(m foreign.Mention) bool { return d.relationsOf(before).guards[m] && !slices.Contains(is, m) })
}

// hasKind tells a side that has lost an object from one that leaves out its whole kind.
func (d *differ) hasKind(s side, kind string) bool {
	return d.relationsOf(s).kinds[kind]
}

// aimsAtForeign reports whether a policy aims at a route that the new side has, and
// that no plugin reads.
func (d *differ) aimsAtForeign(policy *foreign.Object) bool {
	return slices.ContainsFunc(policy.Targets, func(t foreign.Target) bool {
		return d.relationsOf(after).routing[source.Ref{Kind: t.Kind, Name: t.Name}]
	})
}

// mentions returns what the new side's other objects and unread annotations refer to, and
// whether that is sure to bear on requests. What only a holder of routes names is not.
func (d *differ) mentions() map[foreign.Mention]bool {
	all := map[foreign.Mention]bool{}
	for _, o := range d.snapshots[after].foreign {
		if o.Role == foreign.Other {
			continue
		}
		for _, m := range o.Mentions() {
			// Keys are rotated, and CA bundles renewed, without a change to any route.
			if o.Role == foreign.Holder || m.Kind != "Secret" {
				all[m] = all[m] || o.Role != foreign.Holder && m.Kind != "ConfigMap"
			}
		}
	}
	for _, report := range d.snapshots[after].reports {
		for _, l := range d.unread[after].leftovers[report.Origin.Ref] {
			if strings.HasSuffix(l.Key, "-headers") { // such as custom-headers
				all[foreign.Mention{Kind: "ConfigMap", Name: path.Base(report.Origin.Annotations.Get(l.Key))}] = true
			}
		}
		// A dialect that refuses such headers may only lack the settings that allow them.
		for _, f := range report.Findings {
			if key, ok := strings.CutPrefix(f.Field, "metadata.annotations["); ok && f.Severity == source.Error && strings.HasSuffix(key, "-headers]") {
				all[foreign.Mention{Kind: "ConfigMap", Name: path.Base(report.Origin.Annotations.Get(strings.TrimSuffix(key, "]")))}] = true
			}
		}
	}
	return all
}

// namedByRoutes returns the objects that routes of both sides name.
func (d *differ) namedByRoutes() map[source.Ref]bool {
	var named [sides]map[source.Ref]bool
	for s, snapshot := range d.snapshots {
		named[s] = map[source.Ref]bool{}
		for _, route := range snapshot.routes {
			for ref := range foreign.NamedBy(route) {
				named[s][ref] = side(s) == before || named[before][ref]
			}
		}
	}
	return named[after]
}

var foreignAdvice = map[foreign.Role]string{
	foreign.Other:  "; a route, a policy or a release names it, and it is compared only by its text",
	foreign.Routes: "; its kind routes requests, and is compared only by its text",
	foreign.Policy: "; it aims at nothing that has routes here, so which requests meet it is not known",
	foreign.Part:   "; its kind configures a proxy, and is compared only by its text",
	foreign.Holder: "; it may make routes that cannot be seen here, so compare what it renders",
	foreign.Setup:  "; only its controller reads that",
}

func (d *differ) metByRoutes(old, now version) bool {
	return (old.Object == nil || d.unread[before].applied[old.Object]) && (now.Object == nil || d.unread[after].applied[now.Object])
}

// doubtUnopened has one doubt for each side with files that stand for unread objects.
func (d *differ) doubtUnopened() {
	for s, snapshot := range d.snapshots {
		files := slices.DeleteFunc(slices.Clone(snapshot.foreign), func(o *foreign.Object) bool { return o.Role != foreign.Unopened })
		if len(files) == 0 {
			continue
		}
		message := fmt.Sprintf("the %s side was not rendered, so what this file makes or changes was not compared", side(s))
		if len(files) > 1 {
			message += fmt.Sprintf("; the same goes for %d more", len(files)-1)
		}
		d.doubts[source.Finding{Code: CodeUnsure, Severity: source.Warning, File: files[0].File, Message: message}] = true
	}
}
