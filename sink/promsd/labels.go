package promsd

import (
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/source"
)

const labelPrefix = "__meta_routefeed_"

// labelsOf describes a probe. Labels that would be empty are left out.
func (s *settings) labelsOf(p *probe) map[string]string {
	labels := map[string]string{}
	set := func(name, value string) {
		if _, taken := labels[labelPrefix+name]; value != "" && !taken {
			labels[labelPrefix+name] = value
		}
	}
	route, origin := p.route, p.route.Origin
	set("source", origin.Source)
	set("group", origin.Group)
	set("kind", origin.Kind)
	set("namespace", origin.Namespace)
	set("name", origin.Name)
	set("field", route.Field)
	set("rule", route.Name)
	set("route_host", route.Host)
	set("route_path", route.Path)
	set("path_type", string(route.PathType))
	set("targets", strings.Join(route.WithoutGuards().TargetNames(), ","))
	if route.Guarded() {
		set("guarded", "true")
	}
	set("skipped", p.skipped)
	if t := p.url; t != nil {
		set("scheme", t.scheme)
		set("host", t.host)
		set("port", t.port)
		set("path", t.path)
		for _, f := range route.Filters {
			if r := f.Redirect; r != nil && (r.FromScheme == "" || r.FromScheme == t.scheme) {
				set("redirect", strconv.Itoa(r.Status))
			}
		}
	}
	if e := route.Entry; e != nil {
		set("class", e.Class)
		if l := e.Listener; l.OfGateway() {
			set("gateway", l.Gateway.Namespace+"/"+l.Gateway.Name)
			set("listener", l.Name)
		}
	}
	for key, value := range origin.Labels.All() {
		set("label_"+labelName(key), value)
		set("labelpresent_"+labelName(key), "true")
	}
	for _, key := range s.annotations {
		if value, ok := origin.Annotations.Lookup(key); ok {
			set("annotation_"+labelName(key), value)
			set("annotationpresent_"+labelName(key), "true")
		}
	}
	return labels
}

// labelName spells a key as Prometheus's own Kubernetes discovery does.
func labelName(key string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, key)
}

// origin returns the object that a group's labels name.
func (g group) origin() source.Ref {
	get := func(name string) string { return g.Labels[labelPrefix+name] }
	return source.Ref{Source: get("source"), Group: get("group"), Kind: get("kind"), Namespace: get("namespace"), Name: get("name")}
}

// ours reports whether the group has the label that every route gives it.
func (g group) ours() bool { return g.Labels[labelPrefix+"path_type"] != "" }
