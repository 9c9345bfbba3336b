package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink/memory"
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
		all[o.Ref] = version{o, all[o.Ref].digest + o.Digest + o.Aim}
	}
	return all
}

// compareForeign compares by their content the objects that no plugin reads, and
// that were not compared with the requests that meet them.
func (d *differ) compareForeign() {
	versions := [sides]map[source.Ref]version{versionsOf(d.snapshots[before].foreign), versionsOf(d.snapshots[after].foreign)}
	all := maps.Clone(versions[before])
	maps.Copy(all, versions[after])
	// Nothing says which hosts or entries such an object is for.
	narrowed := len(d.options.Hosts) > 0 || d.scopes != [sides]memory.Scope{}
	equal, named := 0, d.namedByRoutes()
	for _, ref := range slices.SortedFunc(maps.Keys(all), describe.CompareRefs) {
		old, now, o := versions[before][ref], versions[after][ref], all[ref]
		onBoth, change := old.Object != nil && now.Object != nil, ChangeUnread
		f := source.Finding{Code: CodeUnsure, Severity: source.Warning, Origin: ref, File: o.File, Line: o.Line, Message: "its content differs"}
		switch {
		case o.Role == foreign.Unopened:
			continue // see doubtUnopened
		case onBoth && old.digest == now.digest:
			if o.Role == foreign.Holder || o.Role == foreign.Routes {
				equal++
			}
			continue
		case o.Role == foreign.Other && !named[ref], o.Role == foreign.Setup && !onBoth, o.Role == foreign.Policy && d.metByRoutes(old, now):
			continue
		case now.Object == nil:
			f.Message = "only the old side has this"
		case old.Object == nil:
			f.Message = "only the new side has this"
		}
		guard := old.Object != nil && old.Guard
		if guard || onBoth && now.Guard {
			change = ChangeAccess
		}
		// One that merely lies about, as an unused filter may, changes nothing by going.
		sure := o.Role == foreign.Routes || o.Role == foreign.Other && onBoth ||
			o.Role == foreign.Part && (onBoth || guard && (strings.HasSuffix(o.Kind, "Policy") || o.Kind == "RequestAuthentication"))
		switch f.Message += foreignAdvice[o.Role]; {
		case slices.Contains(d.options.Ignore, change):
		case sure && !narrowed:
			f.Code = source.CodeUnmodelled
			d.differences = append(d.differences, Difference{Change: change, Object: &f})
		default:
			d.doubts[f] = true
		}
	}
	if equal > 0 {
		d.note("objects whose routes cannot be seen were compared by their text, which is the same on both sides (%d)", equal)
	}
	d.doubtUnopened()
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
	foreign.Other:  "; a route names it, and it is compared only by its text",
	foreign.Routes: "; its kind routes requests, and is compared only by its text",
	foreign.Policy: "; it aims at nothing that has routes here, so which requests meet it is not known",
	foreign.Part:   "; its kind configures a proxy, and is compared only by its text",
	foreign.Holder: "; it may make routes that cannot be seen here, so compare what it renders",
	foreign.Setup:  " in what only its controller reads: annotations, addresses or parameters",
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

// softenUnrendered makes warnings of the errors that hang on an object's namespace,
// where that is the default one and something that was not rendered may set another.
func (s *snapshot) softenUnrendered(findings []source.Finding) {
	if !slices.ContainsFunc(s.foreign, func(o *foreign.Object) bool { return o.Role == foreign.Unopened || o.Kind == "Kustomization" }) {
		return
	}
	for i := range findings {
		f := &findings[i]
		if f.Severity == source.Error && f.Origin.Namespace == "default" && (f.Code == source.CodeNotPermitted || f.Reason == "NotAllowedByListeners") {
			f.Severity, f.Message = source.Warning, f.Message+" (unless a kustomization gives it another namespace)"
		}
	}
}
