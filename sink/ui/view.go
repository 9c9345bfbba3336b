package ui

import (
	"cmp"
	"slices"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/source"
)

// The types that end in View are the JSON of version 1. They may gain keys, and
// never lose one.

type routeView struct {
	ID string `json:"id"`
	// Anchor serves wherever ID does, and stays when the rules around the route change.
	Anchor string `json:"anchor"`
	// Outdated is true if the object or its file has a later version that is not in use.
	Outdated bool `json:"outdated,omitempty"`
	// HostText and PathText are set where Host and Path stand for other letters.
	HostText string          `json:"hostText,omitempty"`
	PathText string          `json:"pathText,omitempty"`
	State    routeState      `json:"state"`
	Message  string          `json:"message,omitempty"`
	Host     string          `json:"host"`
	Path     string          `json:"path"`
	PathType source.PathType `json:"pathType"`
	Default  bool            `json:"default,omitempty"`
	Method   string          `json:"method,omitempty"`
	// Stream stands in place of the path of a route for TLS, TCP or UDP.
	Stream string `json:"stream,omitempty"`
	// Conditions are what a request needs beside the host and path, in words.
	Conditions string `json:"conditions,omitempty"`
	Redirect   string `json:"redirect,omitempty"`
	// Guarded is true if a guard stands before any of the targets.
	Guarded bool         `json:"guarded,omitempty"`
	Targets []targetView `json:"targets"`
	Entry   *entryView   `json:"entry,omitempty"`
	Origin  originView   `json:"origin"`
	Field   string       `json:"field,omitempty"`
}

type originView struct {
	Source    string `json:"source"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
}

func viewOrigin(ref source.Ref, file string, line int) originView {
	return originView{ref.Source, ref.Kind, ref.Namespace, ref.Name, file, line}
}

type entryView struct {
	Name       string          `json:"name"`
	Class      string          `json:"class,omitempty"`
	Controller string          `json:"controller,omitempty"`
	Gateway    string          `json:"gateway,omitempty"`
	Listener   string          `json:"listener,omitempty"`
	Protocol   source.Protocol `json:"protocol,omitempty"`
	Port       int32           `json:"port,omitempty"`
	Assumed    bool            `json:"assumed,omitempty"`
}

func viewEntry(e *source.Entry) *entryView {
	if e.String() == "" {
		return nil
	}
	v := &entryView{Name: e.String(), Class: e.Class, Controller: e.Controller}
	if l := e.Listener; l.OfGateway() {
		v.Gateway, v.Listener, v.Protocol, v.Port, v.Assumed = l.Gateway.Namespace+"/"+l.Gateway.Name, l.Name, l.Protocol, l.Port, l.Assumed
	}
	return v
}

type targetView struct {
	Label     string            `json:"label"`
	Type      source.TargetType `json:"type"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Port      int32             `json:"port"`
	Weight    int32             `json:"weight"`
	Share     string            `json:"share"`
	// ServiceShare is that of all the rule's targets with this Service and port, if there are several.
	ServiceShare string       `json:"serviceShare,omitempty"`
	Problem      *problemView `json:"problem,omitempty"`
	// Backend is the ID of a backendView. It and Endpoints are left out where the
	// feed does not know them.
	Backend   string             `json:"backend,omitempty"`
	Endpoints *endpointCountView `json:"endpoints,omitempty"`
}

type problemView struct {
	Code    source.Code `json:"code"`
	Message string      `json:"message"`
}

type endpointCountView struct {
	Usable int `json:"usable"`
	Total  int `json:"total"`
}

func (m *model) viewRoute(r *row) routeView {
	route := r.route
	v := routeView{
		ID: r.id, Host: route.Host, Path: route.Path, PathType: route.PathType, Default: route.Default, Method: route.Method,
		Conditions: describe.Conditions(withoutSecrets(route)), Targets: []targetView{}, Entry: viewEntry(route.Entry), Field: route.Field,
		Origin: viewOrigin(route.Origin.Ref, route.Origin.File, cmp.Or(int(route.Line), route.Origin.Line)),
	}
	v.State, v.Message = r.standing()
	v.Anchor, v.Outdated, v.HostText, v.PathText = r.anchor, m.isOutdated(route.Origin), readableHost(route.Host), readablePath(route.Path)
	if v.Guarded = route.Guarded(); route.Stream != nil {
		v.Stream = describe.Stream(route)
	}
	if redirect := redirectOf(route); redirect != nil {
		v.Redirect = describe.Redirect(redirect)
	}
	for i := range route.Targets {
		v.Targets = append(v.Targets, m.viewTarget(route, &route.Targets[i]))
	}
	return v
}

func (m *model) viewTarget(route *source.IngressValues, t *source.Target) targetView {
	v := targetView{
		Label: describe.Target(t, route.Origin.Namespace), Type: t.Type, Namespace: t.Namespace, Name: t.Name, Port: t.Port,
		Weight: t.Weight, Share: describe.Share(route, t),
	}
	whole := source.Target{}
	for i := range route.Targets {
		if other := &route.Targets[i]; route.Backend(other) == route.Backend(t) && (other.Invalid == nil) == (t.Invalid == nil) {
			whole.Weight += other.Weight
		}
	}
	if whole.Weight != t.Weight {
		v.ServiceShare = describe.Share(route, &whole)
	}
	if t.Invalid != nil {
		v.Problem = &problemView{t.Invalid.Code, problemText(t.Invalid)}
	}
	if b := m.backend(route, t); b != nil {
		if v.Backend = b.ItemID(); b.ExternalName == "" {
			v.Endpoints = &endpointCountView{len(b.Usable()), len(b.Endpoints)}
		}
	}
	return v
}

// maxEndpoints is how many of a backend's are listed.
const maxEndpoints = 100

type backendView struct {
	ID           string         `json:"id"`
	ExternalName string         `json:"externalName,omitempty"`
	Endpoints    []endpointView `json:"endpoints"`
}

type endpointView struct {
	Address     string `json:"address"`
	Ready       bool   `json:"ready"`
	Terminating bool   `json:"terminating,omitempty"`
	Pod         string `json:"pod,omitempty"`
	Node        string `json:"node,omitempty"`
	Zone        string `json:"zone,omitempty"`
}

// viewBackends returns those that the routes lead to, each once.
func (m *model) viewBackends(rows ...*row) []backendView {
	views := []backendView{}
	var seen []*source.Backend
	for _, r := range rows {
		for i := range r.route.Targets {
			if b := m.backend(r.route, &r.route.Targets[i]); b != nil && !slices.Contains(seen, b) {
				seen, views = append(seen, b), append(views, viewBackend(b))
			}
		}
	}
	return views
}

// viewBackend lists the endpoints that are not ready first, so that they show.
func viewBackend(b *source.Backend) backendView {
	v := backendView{ID: b.ItemID(), ExternalName: b.ExternalName, Endpoints: []endpointView{}}
	for _, ready := range []bool{false, true} {
		for _, e := range b.Endpoints {
			if e.Ready == ready && len(v.Endpoints) < maxEndpoints {
				v.Endpoints = append(v.Endpoints, endpointView{e.Address.String(), e.Ready, e.Terminating, e.Pod, e.Node, e.Zone})
			}
		}
	}
	return v
}
