package inspect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/placement"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

// A service is what one side knows of a Service, and how its routes use it.
type service struct {
	// object is nil unless the side describes its unread objects.
	object    *foreign.Object
	backends  []*source.Backend
	ports     []source.Target
	byIngress bool
	// hidden is true if a URL or another project's object leads to it, which no route shows.
	hidden bool
}

func (s *service) isUsed() bool { return len(s.ports) > 0 }

func (s *service) exists() bool { return s.object != nil || len(s.backends) > 0 }

func (s *service) uses(number int32, name string) bool {
	return slices.ContainsFunc(s.ports, func(t source.Target) bool {
		return t.Type == source.TargetPodPort || t.Port == number || number == 0 || t.Port == 0 && t.PortName == name
	})
}

// services returns those of a side, with the routes for the hosts that count.
func (d *differ) services(of side) map[source.Ref]*service {
	s, all := d.snapshots[of], map[source.Ref]*service{}
	named := func(namespace, name string) *service {
		ref := source.Ref{Kind: "Service", Namespace: namespace, Name: name}
		if all[ref] == nil {
			all[ref] = &service{}
		}
		return all[ref]
	}
	for _, o := range s.foreign {
		if o.Service != nil {
			named(o.Namespace, o.Name).object = o
		}
	}
	for _, b := range s.backends {
		own := named(b.Namespace, b.Name)
		own.backends = append(own.backends, b)
	}
	use := func(t *source.Target) *service {
		own := named(t.Namespace, t.Name)
		if !slices.ContainsFunc(own.ports, func(seen source.Target) bool { return seen.Port == t.Port && seen.PortName == t.PortName }) {
			own.ports = append(own.ports, *t)
		}
		return own
	}
	useHidden := func(targets []source.Target) {
		for i := range targets {
			use(&targets[i]).hidden = true
		}
	}
	for route := range s.served {
		if !d.coversHost(route.Host) {
			continue
		}
		for t := range foreign.ServicesOf(route) {
			own := use(t)
			own.byIngress = own.byIngress || route.Origin.Kind == "Ingress"
		}
		for f := range route.AllFilters() {
			switch e := f.Extension; {
			case f.IsUnread():
				useHidden(foreign.ServicesInURLs(route.Origin.Annotations.Get(e.Group+"/"+e.Name), route.Origin.Namespace))
			case f.Policy != nil && (f.IsGuard() || !f.IsDefault()):
				useHidden(foreign.ServicesInURLs(string(f.Policy.Value), route.Origin.Namespace))
			}
		}
	}
	for _, o := range s.foreign {
		if o.Role != foreign.Routes && o.Role != foreign.Policy && o.Role != foreign.Part {
			continue
		}
		if targets := o.Services(); len(targets) > 0 && d.concernOf(of, o) != elsewhere {
			useHidden(targets)
		}
	}
	return all
}

// served yields the routes that are in effect, those of streams too.
func (s *snapshot) served(yield func(*source.IngressValues) bool) {
	for _, route := range s.routes {
		if !yield(route) {
			return
		}
	}
	for _, stream := range s.streams {
		if !yield(stream.Values()) {
			return
		}
	}
}

// compareServices reports the Services that both sides have, and that do something else
// with the requests of each.
func (d *differ) compareServices() {
	old, now := d.services(before), d.services(after)
	first, lacking := len(d.differences), false
	for ref, b := range now {
		a := old[ref]
		if a == nil {
			continue
		}
		c := serviceChange{d, ref, a, b}
		inUse := a.isUsed() && b.isUsed()
		if inUse {
			c.compareBackends()
			lacking = lacking || len(a.backends) == 0 || len(b.backends) == 0
		}
		if a.object != nil && b.object != nil {
			c.compareSpecs(a.object.Service, b.object.Service, inUse)
		}
	}
	slices.SortStableFunc(d.differences[first:], func(a, b Difference) int { return describe.CompareRefs(a.Object.Origin, b.Object.Origin) })
	d.reportOneSided([sides]map[source.Ref]*service{old, now})
	if lacking {
		d.doubtUnattachedSettings()
	}
}

// reportOneSided covers the Services in use that only one side has. On a side that has
// others, a route shows the lack itself.
func (d *differ) reportOneSided(all [sides]map[source.Ref]*service) {
	for s := range sides {
		hasOthers := slices.ContainsFunc(slices.Collect(maps.Values(all[s])), (*service).exists)
		for ref, lacking := range all[s] {
			switch had := all[1-s][ref]; {
			case lacking.exists() || !lacking.isUsed() || had == nil || !had.exists() || !had.isUsed():
			case !hasOthers:
				d.reportObject(ChangeBackend, false, source.Finding{Message: fmt.Sprintf(
					"the %s side has no Services, so those of the %s side were not compared; if they stay as they are, give them to both sides with -f", s, 1-s)})
			case lacking.hidden:
				d.reportObject(ChangeBackend, false, source.Finding{Origin: ref, Message: fmt.Sprintf("a login, a mirror or another project's object leads here, and the %s side lacks it", s)})
			}
		}
	}
}

// doubtUnattachedSettings notes the objects that a resolver would put on backends.
func (d *differ) doubtUnattachedSettings() {
	for _, snapshot := range d.snapshots {
		for _, report := range snapshot.reports {
			if o := report.Origin; o.Kind == "BackendTLSPolicy" || o.Kind == "ApisixUpstream" {
				d.doubts[source.Finding{Code: CodeUnsure, Severity: source.Warning, Origin: o.Ref, File: o.File, Line: o.Line,
					Message: "this is compared through its Service, and a side lacks Services; add them"}] = true
			}
		}
	}
}

// A serviceChange is one Service on both sides.
type serviceChange struct {
	*differ
	ref      source.Ref
	old, now *service
}

func (c serviceChange) report(change Change, sure bool, field, format string, args ...any) {
	f := source.Finding{Origin: c.ref, Field: field, Message: fmt.Sprintf(format, args...)}
	if o := c.now.object; o != nil {
		f.File, f.Line = o.File, o.Line
	}
	c.reportObject(change, sure, f)
}

func (c serviceChange) compare(field string, old, now any) {
	if a, b := fmt.Sprint(old), fmt.Sprint(now); a != b {
		c.report(ChangeBackend, true, field, "it was %s, and is now %s", cmp.Or(a, "not set"), cmp.Or(b, "not set"))
	}
}

func (c serviceChange) compareExternalNames(old, now string) {
	if !strings.EqualFold(strings.TrimSuffix(old, "."), strings.TrimSuffix(now, ".")) {
		c.report(ChangeBackend, true, "spec.externalName", "it led to %s, and now leads to %s", cmp.Or(old, "its pods"), cmp.Or(now, "its pods"))
	}
}

// compareBackends covers what resolvers have put on the ports in use.
func (c serviceChange) compareBackends() {
	if len(c.old.backends) > 0 && len(c.now.backends) > 0 && (c.old.object == nil || c.now.object == nil) {
		c.compareExternalNames(c.old.backends[0].ExternalName, c.now.backends[0].ExternalName)
	}
	slices.SortFunc(c.now.backends, func(a, b *source.Backend) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Subset, b.Subset))
	})
	for _, b := range c.now.backends {
		i := slices.IndexFunc(c.old.backends, func(a *source.Backend) bool { return a.Port == b.Port && a.Subset == b.Subset })
		if i < 0 || !c.now.uses(b.Port, b.PortName) || reflect.DeepEqual(c.old.backends[i].Attachments, b.Attachments) {
			continue
		}
		if changes := foreign.Changes(settingsOfBackend(c.old.backends[i]), settingsOfBackend(b)); len(changes) > 0 {
			c.report(ChangeBackend, true, "", "the settings of its port %d differ in %s", b.Port, listSome(changes))
		}
	}
}

// settingsOfBackend leaves out where its pods are, and the name of its TLS policy.
func settingsOfBackend(b *source.Backend) foreign.Content {
	set := b.Attachments
	placement.Attachment.Set(&set, placement.Placement{})
	if trust, ok := reach.TrustAttachment.Get(set); ok {
		trust.Origin = source.Ref{}
		reach.TrustAttachment.Set(&set, trust)
	}
	var decoded map[string]any
	text, _ := json.Marshal(set) // attachments are plain data
	_ = json.Unmarshal(text, &decoded)
	return foreign.ContentOf(decoded)
}

func (c serviceChange) compareSpecs(old, now *foreign.Service, inUse bool) {
	// A load balancer takes requests of its own, and may be a controller's.
	balances := old.Type == corev1.ServiceTypeLoadBalancer && now.Type == old.Type
	if balances && !slices.Equal(old.Clients, now.Clients) {
		c.report(ChangeAccess, true, "spec.loadBalancerSourceRanges", "it admitted %s, and now admits %s",
			cmp.Or(strings.Join(old.Clients, ", "), "everybody"), cmp.Or(strings.Join(now.Clients, ", "), "everybody"))
	}
	if inUse || balances {
		c.compareAnnotations(old.Annotations, now.Annotations, inUse)
	}
	if !inUse {
		return
	}
	if old.Type == corev1.ServiceTypeExternalName || now.Type == corev1.ServiceTypeExternalName {
		c.compareExternalNames(old.ExternalName, now.ExternalName)
	} else {
		c.compare("spec.type", old.Type, now.Type)
		c.compare("spec.selector", labels.Set(old.Selector), labels.Set(now.Selector))
		if len(old.Selector)+len(now.Selector) == 0 {
			c.compareAddresses()
		}
	}
	c.compare("spec.sessionAffinity", old.Affinity, now.Affinity)
	c.compare("spec.publishNotReadyAddresses", old.Unready, now.Unready)
	for _, a := range old.Ports {
		stays := func(b corev1.ServicePort) bool {
			return c.now.uses(b.Port, b.Name) && (b.Port == a.Port || b.Name == a.Name)
		}
		if (len(c.old.backends) == 0 || c.now.hidden) && c.now.uses(a.Port, a.Name) && !slices.ContainsFunc(now.Ports, stays) { // or else the routes show it
			c.report(ChangeBackend, true, "spec.ports", "its port %d is gone", a.Port)
		}
	}
	for i, b := range now.Ports {
		// Without the endpoints resolver, a route's port stays a name, whose number may change.
		j := slices.IndexFunc(old.Ports, func(a corev1.ServicePort) bool { return a.Port == b.Port && a.Protocol == b.Protocol })
		if j < 0 && b.Name != "" {
			j = slices.IndexFunc(old.Ports, func(a corev1.ServicePort) bool { return a.Name == b.Name })
		}
		if j < 0 || !c.now.uses(b.Port, b.Name) {
			continue
		}
		a, field := old.Ports[j], fmt.Sprintf("spec.ports[%d]", i)
		if a.TargetPort.Type != b.TargetPort.Type {
			c.report(ChangeBackend, false, field+".targetPort", "it was %s, and is now %s; only the pods know whether that is the same port", &a.TargetPort, &b.TargetPort)
		} else {
			c.compare(field+".targetPort", &a.TargetPort, &b.TargetPort)
		}
		// Plain HTTP is what a port without one gets.
		if was, is := ptr.Deref(a.AppProtocol, "http"), ptr.Deref(b.AppProtocol, "http"); !strings.EqualFold(was, is) {
			// An Ingress may have said the same in an annotation.
			c.report(ChangeBackend, c.old.byIngress == c.now.byIngress, field+".appProtocol", "it was %s, and is now %s", was, is)
		}
	}
}

// compareAddresses is for a Service without a selector, whose endpoints people write.
func (c serviceChange) compareAddresses() {
	addresses := func(s *service) (all []string) {
		for _, b := range s.backends {
			for _, e := range b.Endpoints {
				all = append(all, e.Address.String())
			}
		}
		return sortedSet(all)
	}
	if old, now := addresses(c.old), addresses(c.now); !slices.Equal(old, now) {
		c.report(ChangeBackend, len(old) > 0 && len(now) > 0, "", "it has no selector; its endpoints were %s, and are now %s",
			cmp.Or(listSome(old), "not known"), cmp.Or(listSome(now), "not known"))
	}
}

func (c serviceChange) compareAnnotations(old, now map[string]string, inUse bool) {
	both := map[string]string{}
	maps.Copy(both, old)
	maps.Copy(both, now)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		field, hint := source.AnnotationField(key), foreign.HintOf(key)
		was, had := old[key]
		is, has := now[key]
		switch ofBalancer := strings.Contains(key, "load-balancer") || strings.Contains(key, "loadbalancer"); {
		case had == has && strings.TrimSpace(was) == strings.TrimSpace(is):
			if c.old.byIngress && !c.now.byIngress && inUse && hint >= foreign.Configures && strings.Contains(key, "ingress") {
				c.report(ChangeUnread, false, field, "an Ingress controller reads this, and no Ingress leads here any more")
			}
		case hint == foreign.Restricts, ofBalancer && foreign.SuggestsReach(key):
			c.report(ChangeAccess, true, field, "%s", wasAndIs(was, had, is, has))
		case inUse:
			// A migration may take off the old controller's.
			certain := hint == foreign.Tunes || hint == foreign.Configures && (had && has || c.old.byIngress == c.now.byIngress)
			c.report(ChangeUnread, certain, field, "%s", wasAndIs(was, had, is, has))
		}
	}
}

func wasAndIs(was string, had bool, is string, has bool) string {
	switch {
	case !had:
		return fmt.Sprintf("only the new side has this: %.60q", is)
	case !has:
		return fmt.Sprintf("only the old side has this: %.60q", was)
	}
	return fmt.Sprintf("it was %.60q, and is now %.60q", was, is)
}
